package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
)

// trigger is one of a table or view.
type trigger struct {
	*catalog.Trigger
	of *relation
}

func triggerSources() map[string]source {
	byTable := keys{"event_object_table": relationName, "event_object_schema": schemaLabel}
	return map[string]source{
		"pg_trigger":               {ofRelation: func(r *relation) []row { return each(r.triggers(), trigger.cell) }, keys: keys{"tgrelid": relationID}},
		"triggers":                 {ofRelation: visibleOnly(standardTriggers), keys: byTable},
		"triggered_update_columns": {ofRelation: visibleOnly(triggeredColumns), keys: byTable},
	}
}

func (r *relation) triggers() (all []trigger) {
	for i := 0; r.object != nil && i < len(r.object.Triggers); i++ {
		all = append(all, trigger{&r.object.Triggers[i], r})
	}
	return all
}

func (s *system) triggers() (all []trigger) {
	for _, r := range s.directory().relations {
		all = append(all, r.triggers()...)
	}
	return all
}

func (t trigger) address() address { return address{"pg_trigger", oid(t.ID), 0} }

func (t trigger) constraintOID() oid { return oid(t.ID + 1) }

func (t trigger) cell(name string) cell {
	const forEachRow = 1
	switch name {
	case "oid":
		return number(t.ID)
	case "tgrelid":
		return number(t.of.oid)
	case "tgname":
		return text(t.Name)
	case "tgfoid":
		return number(t.Function)
	case "tgtype":
		bits := int(t.Events) | map[ast.TriggerTime]int{ast.Before: 2, ast.InsteadOf: 64}[t.Time]
		return cmp.Or(when(t.EachRow, number(bits|forEachRow)), number(bits))
	case "tgenabled":
		return text(t.Enabled)
	case "tgconstraint":
		return when(t.Constraint, number(t.constraintOID()))
	case "tgdeferrable":
		return flag(t.Deferrable)
	case "tginitdeferred":
		return flag(t.Deferred)
	case "tgnargs":
		return number(len(t.Args))
	case "tgattr":
		numbers := make([]int, len(t.Columns))
		for i, name := range t.Columns {
			numbers[i] = slices.IndexFunc(t.of.outline(), func(c *column) bool { return strings.EqualFold(c.name, name) }) + 1
		}
		return array(numbers)
	case "tgargs":
		var escaped []byte // as the engine reads bytes
		for _, b := range []byte(strings.Join(append(slices.Clip(t.Args), ""), "\x00")) {
			escaped = fmt.Appendf(escaped, `\x%02X`, b)
		}
		return text(string(escaped))
	case "tgqual":
		return optional(t.condition(false))
	case "tgoldtable":
		return optional(t.OldTable)
	case "tgnewtable":
		return optional(t.NewTable)
	}
	return null
}

// constraintTriggers returns the rows of pg_constraint for those of a relation.
func constraintTriggers(r *relation) (rows []row) {
	for _, t := range r.triggers() {
		if t.Constraint {
			rows = append(rows, record{
				"oid": number(t.constraintOID()), "conname": text(t.Name), "connamespace": number(r.schema.oid), "contype": text("t"),
				"condeferrable": flag(t.Deferrable), "condeferred": flag(t.Deferred), "convalidated": flag(true), "conrelid": number(r.oid),
				"confupdtype": text(" "), "confdeltype": text(" "), "confmatchtype": text(" "), "conislocal": flag(true), "connoinherit": flag(true),
			}.row)
		}
	}
	return rows
}

func (t trigger) condition(pretty bool) string {
	if t.When == nil {
		return ""
	} else if t.When.Dialect != ast.Postgres.String() {
		return t.When.SQL
	}
	p := phrasing{s: t.of.s, in: t.of.schema, columns: t.of.read().columns, rows: []string{"old", "new"}, calls: t.When.Needs}
	return p.spell(t.When.SQL, types.Of(types.Bool), pretty)
}

// call is the part of the definition from EXECUTE on.
func (t trigger) call() string {
	s, name := t.of.s, catalog.SuppressorName
	if f := s.ex.Txn.Catalog().Get(t.Function); f != nil {
		name = quote(f.Name)
		if in := s.directory().schemaByOID(oid(f.Parent)); in != nil && !slices.Contains(s.ex.Names.RoutinesNamed(resolve.NameFrom(f.Name)), f) {
			name = quote(s.schemaName(in)) + "." + name
		}
	}
	args := make([]string, len(t.Args))
	for i, arg := range t.Args {
		args[i] = resolve.QuoteText(arg, ast.Postgres)
	}
	return "EXECUTE FUNCTION " + name + "(" + strings.Join(args, ", ") + ")"
}

func (t trigger) definition(pretty bool) string {
	var events []string
	for _, event := range t.Events.Each() {
		events = append(events, event.String()+when(event == ast.OnUpdate && t.Columns != nil, text(" OF "+quoteAll(t.Columns))).text)
	}
	parts := []cell{
		text("CREATE"), when(t.Constraint, text("CONSTRAINT")), text("TRIGGER " + quote(t.Name)), text(string(t.Time)), text(strings.Join(events, " OR ")),
		text("ON"), either(pretty, t.of.qualified(), quote(t.of.schemaName())+"."+quote(t.of.name)),
		when(t.Constraint, either(t.Deferrable, "DEFERRABLE", "NOT DEFERRABLE")), when(t.Constraint, either(t.Deferred, "INITIALLY DEFERRED", "INITIALLY IMMEDIATE")),
		when(t.OldTable+t.NewTable != "", text("REFERENCING")),
		when(t.OldTable != "", text("OLD TABLE AS "+quote(t.OldTable))), when(t.NewTable != "", text("NEW TABLE AS "+quote(t.NewTable))),
		text("FOR EACH " + t.Level()), when(t.When != nil, text("WHEN ("+t.condition(pretty)+")")), text(t.call()),
	}
	var words []string
	for _, part := range parts {
		if part.set {
			words = append(words, part.text)
		}
	}
	return strings.Join(words, " ")
}

func triggerDefinition(s *system, args []string) cell {
	for _, t := range s.triggers() {
		if oid(t.ID) == oidOf(args[0]) {
			return text(t.definition(args[1] == "true"))
		}
	}
	return null
}

// triggerConstraintDefinition is pg_get_constraintdef for that of a constraint trigger.
func triggerConstraintDefinition(s *system, id oid) cell {
	for _, t := range s.triggers() {
		if t.Constraint && t.constraintOID() == id {
			return text("TRIGGER" + when(t.Deferrable, text(" DEFERRABLE")).text + when(t.Deferred, text(" INITIALLY DEFERRED")).text)
		}
	}
	return null
}

// standard returns a row of information_schema about the trigger, with some more cells.
func (t trigger) standard(cells record) row {
	database, in := text(t.of.s.databaseName()), text(t.of.schemaName())
	names := record{
		"trigger_catalog": database, "trigger_schema": in, "trigger_name": text(t.Name),
		"event_object_catalog": database, "event_object_schema": in, "event_object_table": text(t.of.name),
	}
	return func(name string) cell { return cmp.Or(cells[name], names[name]) }
}

func standardTriggers(r *relation) (rows []row) {
	all := r.triggers()
	for i, t := range all {
		for _, event := range (t.Events &^ ast.OnTruncate).Each() {
			earlier := slices.DeleteFunc(slices.Clone(all[:i]), func(other trigger) bool {
				return other.Events&event == 0 || other.Time != t.Time || other.EachRow != t.EachRow
			})
			rows = append(rows, t.standard(record{
				"event_manipulation": text(event.String()), "action_order": number(len(earlier) + 1), "action_condition": optional(t.condition(false)),
				"action_statement": text(t.call()), "action_orientation": text(t.Level()), "action_timing": text(string(t.Time)),
				"action_reference_old_table": optional(t.OldTable), "action_reference_new_table": optional(t.NewTable),
			}))
		}
	}
	return rows
}

func triggeredColumns(r *relation) (rows []row) {
	for _, t := range r.triggers() {
		for _, name := range t.Columns {
			rows = append(rows, t.standard(record{"event_object_column": text(name)}))
		}
	}
	return rows
}

func triggerDescriptions(s *system) (rows []row) {
	for _, t := range s.triggers() {
		rows = append(rows, description(t.address(), t.Comment)...)
	}
	return rows
}

func triggerDependencies(s *system) (rows []row) {
	for _, t := range s.triggers() {
		rows = append(rows, dependency(t.address(), t.of.address(), automatic), dependency(t.address(), address{"pg_proc", oid(t.Function), 0}, normal))
	}
	return rows
}

// takes reports whether an event can be written to the relation, and for one that sets a column, to that. Only with
// triggers do those count that come instead.
func (r *relation) takes(event ast.Events, column string, triggers bool) (can bool) {
	if !r.isView() {
		return r.isTable() && r.s.ex.Names.CheckChangeable(r.object.ID) == nil
	}
	custom := &resolve.Custom{Now: r.s.ex.Txn.Started, System: r.s, Describes: true}
	_, err := resolve.Bind(&r.s.ex.Names, &bind.Params{}, custom, func(resolver *resolve.Resolver) (err error) {
		can, err = resolver.Takes(r.s.ctx, r.object, event, column, triggers)
		return err
	})
	return can && err == nil
}

func relationIsUpdatable(s *system, args []string) cell {
	r, bits := s.directory().byOID[regOID(args[0])], 0
	for event, bit := range map[ast.Events]int{ast.OnUpdate: 4, ast.OnInsert: 8, ast.OnDelete: 16} {
		if r != nil && r.takes(event, "", args[1] == "true") {
			bits |= bit
		}
	}
	return number(bits)
}

func columnIsUpdatable(s *system, args []string) cell {
	r, n := s.directory().byOID[regOID(args[0])], atoi(args[1])
	return flag(r != nil && n > 0 && n <= len(r.outline()) && r.takes(ast.OnUpdate, r.outline()[n-1].name, args[2] == "true"))
}

func (r *relation) viewOptions() cell {
	if !r.isView() {
		return null
	}
	view := r.object.View
	options := slices.DeleteFunc([]string{
		when(view.Barrier, text("security_barrier=true")).text, when(view.Invoker, text("security_invoker=true")).text, when(view.Check != "", text("check_option="+view.Check)).text,
	}, func(option string) bool { return option == "" })
	return when(len(options) > 0, array(options))
}
