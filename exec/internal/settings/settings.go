// Package settings holds a session's settings: which exist, what they accept, and their values through transactions.
package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"deltad/internal/memo"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Values is the state of all settings. It is immutable, so a transaction or savepoint restores it by keeping a copy.
type Values struct {
	// RESET returns to initial, and local lasts until the transaction ends.
	initial, session, local map[*Setting]string
	// custom holds the settings that the session has made up. Copies share it: as in PostgreSQL, a name stays known.
	custom map[string]*Setting
}

// New returns the defaults.
func New() Values { return Values{custom: map[string]*Setting{}} }

// Find returns the setting of a name, in any letter case.
func (v Values) Find(name string) (*Setting, error) {
	name = strings.ToLower(name)
	if s := cmp.Or(byName[name], v.custom[name]); s != nil {
		return s, nil
	}
	if strings.HasPrefix(name, "spark.") {
		return nil, sqlerr.Unsupported("the Spark setting %q", name).WithHint("SHOW ALL lists the settings.")
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}

// isCustom reports whether an application may make up this name. A setting of deltad, Spark or Delta would be expected
// to have an effect.
func isCustom(name string) bool {
	prefix, _, dotted := strings.Cut(name, ".")
	return dotted && !slices.Contains([]string{"", "deltad", "spark", "delta", "databricks"}, prefix)
}

// tableDefaultPrefix stands for "delta." in the settings that give new tables a property.
const tableDefaultPrefix = "spark.databricks.delta.properties.defaults."

// TableDefaults returns the properties that the session gives the tables it creates.
func (v Values) TableDefaults() map[string]string {
	properties := map[string]string{}
	for name, s := range v.custom {
		if key, ok := strings.CutPrefix(name, tableDefaultPrefix); ok && v.Get(s) != "" {
			properties["delta."+key] = v.Get(s)
		}
	}
	return properties
}

// Get returns a setting's value.
func (v Values) Get(s *Setting) string {
	for _, layer := range [...]map[*Setting]string{v.local, v.session, v.initial} {
		if value, ok := layer[s]; ok {
			return value
		}
	}
	return s.Default
}

// SetNamed checks what a user gave for a setting, and returns the state with it. No items is the initial value.
func (v Values) SetNamed(name string, items []string, local bool) (Values, *Setting, error) {
	if key := strings.ToLower(name); (isCustom(key) || strings.HasPrefix(key, tableDefaultPrefix)) && v.custom[key] == nil {
		v.custom[key] = &Setting{Name: name, accept: anyText}
	}
	s, err := v.Find(name)
	if err != nil {
		return v, nil, err
	}
	if s.accept == nil {
		return v, s, sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", s.Name)
	}
	value, accept := Values{initial: v.initial}.Get(s), s.accept
	if strings.EqualFold(name, sparkTimeZone) {
		accept = zoneBy(types.LoadSparkZone)
	}
	if len(items) > 0 {
		if value, err = accept(s, strings.Join(items, ", ")); err != nil {
			return v, s, err
		}
	}
	return v.With(s, value, local), s, nil
}

// With returns the state with a value that the server chose.
func (v Values) With(s *Setting, value string, local bool) Values {
	if local || s == Isolation || s == ReadOnly {
		v.local = with(v.local, s, value)
		return v
	}
	v.session = with(v.session, s, value)
	v.local = maps.Clone(v.local)
	delete(v.local, s)
	return v
}

// WithLocalOf returns the state in which a setting has the local value that it has in another, or none.
func (v Values) WithLocalOf(s *Setting, other Values) Values {
	value, ok := other.local[s]
	if v.local = with(v.local, s, value); !ok {
		delete(v.local, s)
	}
	return v
}

func with(layer map[*Setting]string, s *Setting, value string) map[*Setting]string {
	next := map[*Setting]string{}
	maps.Copy(next, layer)
	next[s] = value
	return next
}

// AsInitial makes the values of a session that has just started the ones that RESET restores.
func (v Values) AsInitial() Values { return Values{initial: v.session, custom: v.custom} }

// ResetAll returns the state at login, in the same transaction.
func (v Values) ResetAll() Values {
	return Values{initial: v.initial, custom: v.custom}.With(Isolation, v.Get(Isolation), true).With(ReadOnly, v.Get(ReadOnly), true)
}

// StartTransaction gives a new transaction the session's default modes.
func (v Values) StartTransaction() Values {
	v.local = map[*Setting]string{Isolation: v.Get(DefaultIsolation), ReadOnly: v.Get(DefaultReadOnly)}
	return v
}

// EndTransaction drops the values of SET LOCAL.
func (v Values) EndTransaction() Values {
	v.local = nil
	return v
}

// Bool returns the value of a boolean setting.
func (v Values) Bool(s *Setting) bool {
	value := v.Get(s)
	return value == on || value == "true"
}

// Duration returns the value of a time-out; zero means none.
func (v Values) Duration(s *Setting) time.Duration {
	d, _ := parseDuration(v.Get(s)) // checked when it was set
	return d
}

var knownZones = memo.Of(types.LoadZone)

// Zone returns the session's time zone.
func (v Values) Zone() *time.Location {
	zone, _ := knownZones(v.Get(TimeZone)) // checked when it was set
	return zone
}

// SQLDialect returns the session's dialect.
func (v Values) SQLDialect() ast.Dialect {
	if v.Get(Dialect) == ast.Spark.String() {
		return ast.Spark
	}
	return ast.Postgres
}

// IsolationLevel returns the level that an isolation setting names.
func (v Values) IsolationLevel(s *Setting) ast.Isolation {
	for level, name := range isolationNames {
		if name == v.Get(s) {
			return ast.Isolation(level) + ast.ReadUncommitted
		}
	}
	return ast.ReadCommitted
}

// IsolationName spells a level as its settings do.
func IsolationName(level ast.Isolation) string { return isolationNames[level-ast.ReadUncommitted] }

// OnOff spells a boolean as PostgreSQL's settings do.
func OnOff(b bool) string {
	if b {
		return on
	}
	return off
}
