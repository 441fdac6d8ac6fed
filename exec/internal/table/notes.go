package table

// What a definition says beyond Delta's is noted in fields and properties. Other engines may change the definition and
// leave the notes, so each counts only while it fits.

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
)

const (
	secondDigitsKey = "deltad.secondDigits"
	serialKey       = "deltad.serial"
	writtenKey      = "deltad.written"
	collationKey    = "deltad.collation"
	// CheckPrefix starts the table properties that say how a CHECK was written.
	CheckPrefix = "deltad.checks."
)

// SecondDigits returns the precision to which the column's times are rounded, or nil if it declares none.
func (c Column) SecondDigits() *int {
	if digits, err := strconv.Atoi(c.Text(secondDigitsKey)); err == nil && digits >= 0 {
		return &digits
	}
	return nil
}

// SetSecondDigits notes the precision of a column's times, or that it has none.
func SetSecondDigits(f *deltalog.Field, digits *int) {
	var text string
	if digits != nil {
		text = strconv.Itoa(*digits)
	}
	f.SetText(secondDigitsKey, text)
}

// Collation returns the one that the column has declared, if any. All of them order text by its bytes.
func (c Column) Collation() string { return c.Text(collationKey) }

// SetCollation notes a column's collation, or that it has none.
func SetCollation(f *deltalog.Field, name string) { f.SetText(collationKey, name) }

// Serial reports whether the column is an identity that was declared by one of the serial types.
func (c Column) Serial() bool {
	_, identity := c.Identity()
	return identity && c.Text(serialKey) != ""
}

// SetSerial notes that an identity column was declared by one of the serial types.
func SetSerial(f *deltalog.Field) { f.SetText(serialKey, "true") }

// Written is a stored expression as its author wrote it.
type Written struct {
	// Stored is the Spark SQL in the log.
	Stored string `json:"stored"`
	// Postgres is the text in that dialect, if it was written so.
	Postgres string `json:"postgres,omitempty"`
	// Computed marks a default that is no constant and holds no constant instant. Stored then means the same as Postgres only in UTC.
	Computed bool `json:"computed,omitempty"`
	// Sequences are those that Postgres names, by their ids.
	Sequences []catalog.ID `json:"sequences,omitempty"`
	// Types are the enums and domains that it names, and the functions that it calls.
	Types []catalog.ID `json:"types,omitempty"`
}

// IsOwn reports whether Spark's SQL cannot say the same, so that only deltad evaluates the expression.
func (w Written) IsOwn() bool { return w.Stored == "" && w.Postgres != "" }

// Renamed returns the expression with another name for a column.
func (w Written) Renamed(table, from, to string) (_ Written, err error) {
	if w.Stored, err = respelled(w.Stored, ast.Spark, table, from, to); err == nil {
		w.Postgres, err = respelled(w.Postgres, ast.Postgres, table, from, to)
	}
	return w, err
}

func respelled(text string, dialect ast.Dialect, table, from, to string) (string, error) {
	if text == "" {
		return "", nil
	}
	return parser.Respell(text, dialect, func(name ast.Name) (int, string) {
		switch {
		case len(name) > 1 && strings.EqualFold(name[0].Name, table) && strings.EqualFold(name[1].Name, from):
			return 2, to
		case strings.EqualFold(name[0].Name, from):
			return 1, to
		}
		return 0, ""
	})
}

// Written returns the column's default or generation expression.
func (c Column) Written() Written {
	stored := cmp.Or(c.Generation(), c.Default())
	var w Written
	if note := c.Text(writtenKey); note == "" || json.Unmarshal([]byte(note), &w) != nil || w.Stored != stored {
		return Written{Stored: stored}
	}
	return w
}

// SetDefault gives a column a default, or none.
func SetDefault(f *deltalog.Field, w Written) {
	f.SetDefault(w.Stored)
	w.note(f)
}

// SetGeneration makes a column a generated one.
func SetGeneration(f *deltalog.Field, w Written) {
	f.SetGeneration(w.Stored)
	w.note(f)
}

func (w Written) note(f *deltalog.Field) {
	var text string
	if w.Postgres != "" {
		text = noteText(w)
	}
	f.SetText(writtenKey, text)
}

func parseNote[T any](text string) (note T, err error) {
	err = json.Unmarshal([]byte(text), &note)
	return note, err
}

// setNote stores a note on a field, or with nil removes it.
func setNote[T any](f *deltalog.Field, key string, note *T) {
	if f.SetText(key, ""); note != nil {
		f.SetText(key, noteText(note))
	}
}

// noteText leaves < and > legible.
func noteText[T any](note T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(note) // strings and flags always encode
	return strings.TrimSpace(text.String())
}

// Check is a CHECK constraint.
type Check struct {
	// Name has its case, which Delta does not keep.
	Name string `json:"name"`
	Written
	// Condition is Stored without what the table's rules put around it.
	Condition string `json:"condition"`
	// Zoned marks a condition on an instant, whose outcome may depend on the zone.
	Zoned bool `json:"zoned,omitempty"`
	// NotValid tells that older rows may break it.
	NotValid bool   `json:"notValid,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// Renamed returns the constraint with another name for a column.
func (c Check) Renamed(table, from, to string) (_ Check, err error) {
	if c.Written, err = c.Written.Renamed(table, from, to); err == nil {
		c.Condition, err = respelled(c.Condition, ast.Spark, table, from, to)
	}
	return c, err
}

// Shown returns the condition for a message.
func (c Check) Shown() string { return cmp.Or(c.Postgres, c.Condition) }

// Checks returns a table's CHECK constraints in the order of their names.
func Checks(m *deltalog.Metadata) (checks []Check) {
	for _, stored := range m.Constraints() {
		var c Check
		note := m.Configuration[checkProperty(stored.Name)]
		if note == "" || json.Unmarshal([]byte(note), &c) != nil || c.Stored != stored.Expression || !strings.EqualFold(c.Name, stored.Name) {
			c = Check{Name: stored.Name, Written: Written{Stored: stored.Expression}, Condition: stored.Expression}
		}
		checks = append(checks, c)
	}
	for key, note := range m.Configuration {
		if !strings.HasPrefix(key, CheckPrefix) {
			continue
		}
		if c, err := parseNote[Check](note); err == nil && c.IsOwn() {
			checks = append(checks, c)
		}
	}
	slices.SortFunc(checks, func(a, b Check) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return checks
}

// FindCheck returns the CHECK of a name, or nil.
func FindCheck(m *deltalog.Metadata, name string) *Check {
	for _, c := range Checks(m) {
		if strings.EqualFold(c.Name, name) {
			return &c
		}
	}
	return nil
}

func checkProperty(name string) string { return CheckPrefix + strings.ToLower(name) }

// SetCheck adds a CHECK to a definition, and stores its Condition as the table's rules have it.
func SetCheck(m *deltalog.Metadata, c Check) {
	if DropCheck(m, c.Name); c.Condition != "" {
		c.Stored = RulesOf(m).Check(c.Condition)
		m.SetProperty(deltalog.ConstraintKey(c.Name), c.Stored)
	}
	if c.IsOwn() || c.Stored != c.Condition || c.Name != strings.ToLower(c.Name) || c.NotValid || c.Comment != "" {
		m.SetProperty(checkProperty(c.Name), noteText(c))
	}
}

// DropCheck removes a CHECK, if there is one.
func DropCheck(m *deltalog.Metadata, name string) {
	m.UnsetProperty(checkProperty(name))
	m.UnsetProperty(deltalog.ConstraintKey(name))
}
