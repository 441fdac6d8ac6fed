package pgcatalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// The OIDs of the languages.
const (
	cLanguage       oid = 13
	sqlLanguage     oid = 14
	plpgsqlLanguage oid = plpgsqlOID + 4
)

// routine is a user's function or procedure.
type routine struct {
	*catalog.Routine
	s      *system
	in     *schema
	object *catalog.Object
}

func routineSources() map[string]source {
	language := func(id oid, name string) record {
		return record{
			"oid": number(id), "lanname": text(name), "lanowner": number(bootstrapRole), "lanispl": flag(id == plpgsqlLanguage), "lanpltrusted": flag(id >= sqlLanguage),
		}
	}
	return map[string]source{
		"pg_proc": {keys: keys{"oid": otherID}, rows: func(s *system) []row {
			return slices.Concat(builtinFunctions().rows, each(s.routines(), (*routine).cell))
		}},
		"pg_language":           fixed(language(internalLanguage, "internal"), language(cLanguage, "c"), language(sqlLanguage, "sql"), language(plpgsqlLanguage, plpgsqlName)),
		"routines":              {rows: ofSeenRoutines(func(f *routine) []row { return []row{f.standardCell} })},
		"parameters":            {rows: ofSeenRoutines((*routine).standardParameters)},
		"routine_routine_usage": {rows: ofSeenRoutines((*routine).calls)},
		"routine_table_usage":   {rows: ofSeenRoutines((*routine).tables)},
		"routine_privileges":    {rows: ofSeenRoutines((*routine).privileges)},
		"role_routine_grants":   {rows: toRoles(ofSeenRoutines((*routine).privileges))},
	}
}

func (s *system) routines() (all []*routine) {
	for _, in := range s.directory().schemas {
		for _, o := range s.ex.Txn.Catalog().AllRoutines(catalog.ID(in.oid)) {
			all = append(all, &routine{o.Routine, s, in, o})
		}
	}
	return all
}

// routine returns nil if the current catalog has none with an OID.
func (s *system) routine(id oid) *routine {
	if o := s.ex.Txn.Catalog().Get(catalog.ID(id)); o != nil && o.Routine != nil {
		if in := s.directory().schemaByOID(oid(o.Parent)); in != nil {
			return &routine{o.Routine, s, in, o}
		}
	}
	return nil
}

func (f *routine) address() address { return address{"pg_proc", oid(f.object.ID), 0} }

// typeOID is that of the type as which clients see a parameter.
func (f *routine) typeOID(p catalog.Param) oid {
	id := oid(p.Of)
	if r := f.s.directory().byOID[id]; r != nil {
		id = r.rowType()
	}
	switch t := builtinTypes().byName[p.Type]; {
	case id != 0 && p.Type != "":
		return id + 1
	case id != 0:
		return id
	case t != nil:
		return t.oid()
	}
	typed, _ := f.s.ex.Names.TypedParam(f.s.ctx, f.Routine, p) // it was parsed when it was made
	return f.s.typeOf(typed.Type).oid()
}

func (f *routine) typeOIDs(params []catalog.Param) (ids []oid) {
	for _, p := range params {
		ids = append(ids, f.typeOID(p))
	}
	return ids
}

func (f *routine) cell(name string) cell {
	var modes, names, defaults []string
	for _, p := range f.Params {
		if modes, names = append(modes, p.Mode), append(names, p.Name); p.Default != "" {
			defaults = append(defaults, p.Default)
		}
	}
	onlyInputs := strings.Trim(strings.Join(modes, ""), "i") == ""
	switch name {
	case "proargtypes":
		return array(f.typeOIDs(f.Inputs()))
	case "proallargtypes":
		return when(!onlyInputs, array(f.typeOIDs(f.Params)))
	case "prorettype":
		return number(f.typeOID(f.Result()))
	case "provariadic":
		if i := slices.Index(modes, "v"); i >= 0 {
			p := f.Params[i]
			p.Type = cmp.Or(map[string]string{"anyarray": "anyelement", "anycompatiblearray": "anycompatible"}[p.Type], strings.TrimSuffix(p.Type, "[]"))
			return number(f.typeOID(p))
		}
	case "prosrc":
		return either(f.showsParsedBody(), "", f.source())
	case "prosqlbody":
		return f.parsedBody()
	case "proconfig":
		var items []string
		for _, setting := range f.shownSettings() {
			items = append(items, setting.Name+"="+strings.Join(setting.Values, ", "))
		}
		return when(items != nil, array(items))
	case "proacl":
		return f.s.accessList(f.object, "")
	}
	return record{
		"oid": number(f.object.ID), "proname": text(f.object.Name), "pronamespace": number(f.in.oid), "proowner": number(roleOID(f.object.Owner)),
		"prolang": either(f.Language == catalog.PLpgSQL, plpgsqlLanguage.String(), sqlLanguage.String()), "prokind": either(f.Procedure, "p", "f"),
		"procost": float(cmp.Or(f.Cost, usualCost)), "prorows": when(f.Set, float(cmp.Or(f.Rows, usualRows))), "prosecdef": flag(f.Definer),
		"proleakproof": flag(f.Leakproof), "proisstrict": flag(f.Strict), "proretset": flag(f.Set), "provolatile": text(f.Volatility),
		"proparallel": text(cmp.Or(f.Parallel, "u")), "pronargs": number(len(f.Inputs())), "pronargdefaults": number(len(defaults)),
		"proargmodes": when(!onlyInputs, array(modes)), "proargnames": when(strings.Join(names, "") != "", array(names)),
		"proargdefaults": optional(strings.Join(defaults, ", ")),
	}[name]
}

func ofSeenRoutines(rows func(*routine) []row) func(*system) []row {
	return func(s *system) (all []row) {
		for _, f := range s.routines() {
			if s.ex.Names.Sees(f.object) {
				all = append(all, rows(f)...)
			}
		}
		return all
	}
}

func (f *routine) placeCell(name string) cell {
	return record{
		"specific_catalog": text(f.s.databaseName()), "specific_schema": text(f.s.schemaName(f.in)), "specific_name": text(f.object.Name + "_" + number(f.object.ID).text),
		"routine_catalog": text(f.s.databaseName()), "routine_schema": text(f.s.schemaName(f.in)), "routine_name": text(f.object.Name),
	}[name]
}

func (f *routine) typeCell(p catalog.Param, name string) cell {
	t := cmp.Or(f.s.typeByOID(f.typeOID(p)), builtinTypes().byName["text"])
	return record{
		"data_type":   either(t.isArray(), "ARRAY", either(t.in != nil, "USER-DEFINED", t.format(noModifier)).text),
		"udt_catalog": text(f.s.databaseName()), "udt_schema": text(t.schemaName()), "udt_name": text(t.name()),
	}[name]
}

func (f *routine) standardCell(name string) cell {
	if name == "data_type" || strings.HasPrefix(name, "type_udt_") {
		return when(!f.Procedure, f.typeCell(f.Result(), strings.TrimPrefix(name, "type_")))
	}
	return cmp.Or(f.placeCell(name), record{
		"routine_type": text(strings.ToUpper(f.Noun())), "dtd_identifier": when(!f.Procedure, number(0)), "routine_body": either(f.Language == catalog.PLpgSQL, "EXTERNAL", "SQL"),
		"routine_definition": when(f.s.ex.Names.Actor().IsMember(f.object.Owner), either(f.showsParsedBody(), "", f.Body)),
		"external_language":  text(strings.ToUpper(f.language())), "parameter_style": text("GENERAL"), "is_deterministic": yesNo(f.Volatility == "i"),
		"sql_data_access": text("MODIFIES"), "is_null_call": when(!f.Procedure, yesNo(f.Strict)), "schema_level_routine": yesNo(true),
		"max_dynamic_result_sets": number(0), "security_type": either(f.Definer, "DEFINER", "INVOKER"), "as_locator": yesNo(false), "is_udt_dependent": yesNo(false),
	}[name])
}

func (f *routine) standardParameters() (rows []row) {
	for i, p := range f.Params {
		rows = append(rows, func(name string) cell {
			if name == "parameter_default" {
				return f.defaultOf(p)
			}
			return cmp.Or(f.placeCell(name), f.typeCell(p, name), record{
				"ordinal_position": number(i + 1), "dtd_identifier": number(i + 1), "parameter_name": optional(p.Name), "is_result": yesNo(false), "as_locator": yesNo(false),
				"parameter_mode": text(either(p.IsInput(), "IN", "").text + either(p.IsOutput(), "OUT", "").text),
			}[name])
		})
	}
	return rows
}

func (f *routine) privileges() []row {
	return each(f.s.grantRows(f.object, "", catalog.MayUse, f.placeCell), func(r row, name string) cell {
		return cmp.Or(when(name == "privilege_type", text("EXECUTE")), r(name))
	})
}

func (f *routine) calls() (rows []row) {
	for _, id := range f.object.Needs {
		if called := f.s.routine(oid(id)); called != nil && f.s.ex.Names.Sees(called.object) {
			rows = append(rows, func(name string) cell {
				if part, ok := strings.CutPrefix(name, "routine_"); ok {
					return called.placeCell("specific_" + part)
				}
				return f.placeCell(name)
			})
		}
	}
	return rows
}

func (f *routine) tables() (rows []row) {
	for _, id := range f.Reads {
		if r := f.s.directory().byOID[oid(id)]; r != nil && f.s.ex.Names.Sees(r.object) {
			rows = append(rows, func(name string) cell { return cmp.Or(f.placeCell(name), placeCell(r, name)) })
		}
	}
	return rows
}

// routineDependencies are those of the routines, for pg_depend.
func routineDependencies(s *system) (rows []row) {
	for _, f := range s.routines() {
		rows = append(rows, dependency(f.address(), f.in.address(), normal))
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.object.Needs, f.Reads)))) {
			if r := s.directory().byOID[oid(id)]; r != nil {
				rows = append(rows, dependency(f.address(), r.address(), normal))
			} else if t := s.typeByOID(oid(id)); t != nil {
				rows = append(rows, dependency(f.address(), t.address(), normal))
			}
		}
		rows = append(rows, s.callDependencies(f.address(), f.object.Needs)...)
	}
	return rows
}

// callDependencies are those of something on the routines among some objects.
func (s *system) callDependencies(from address, ids []catalog.ID) (rows []row) {
	for _, id := range ids {
		if f := s.routine(oid(id)); f != nil && f.address() != from {
			rows = append(rows, dependency(from, f.address(), normal))
		}
	}
	return rows
}

// isVisible reports whether its bare name finds it among those with its inputs.
func (f *routine) isVisible() bool {
	return slices.Contains(f.s.ex.Names.RoutinesNamed(resolve.NameFrom(f.object.Name)), f.object)
}

func (f *routine) qualified(bare bool) string {
	return either(bare, "", quote(f.s.schemaName(f.in))+".").text + quote(f.object.Name)
}

// findFunction reads a name or, if listed, one with the types of its arguments. No built-in function of pg_proc is overloaded.
func findFunction(s *system, input string, listed bool) (oid, error) {
	missing := sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", input)
	bare, _, _ := strings.Cut(strings.TrimPrefix(lower(input), catalogSchema+"."), "(")
	if f := builtinFunctions().byName[bare]; f != nil {
		return oidOf(f["oid"].text), nil
	}
	name, err := parser.ParseRoutineName(input)
	if err == nil && listed && !name.Listed {
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a left parenthesis")
	} else if err != nil || name.Listed != listed {
		return 0, missing
	}
	name.Kind = ast.RoutineObject
	switch o, err := s.ex.Names.FindRoutine(s.ctx, name); {
	case sqlerr.Is(err, sqlerr.AmbiguousFunction):
		return 0, sqlerr.New(sqlerr.AmbiguousFunction, "more than one function named %q", input)
	case err != nil:
		return 0, missing
	default:
		return oid(o.ID), nil
	}
}

func functionName(s *system, id oid) string {
	if f := s.routine(id); f != nil {
		return f.qualified(f.isVisible() && len(s.ex.Names.RoutinesNamed(resolve.NameFrom(f.object.Name))) == 1)
	}
	return builtinFunctions().byOID[id]["proname"].text
}

func functionSignature(s *system, id oid) string {
	if f := s.routine(id); f != nil {
		return f.qualified(f.isVisible()) + "(" + s.typeNames(array(f.typeOIDs(f.Inputs())).text, ",") + ")"
	} else if f := builtinFunctions().byOID[id]; f != nil {
		return functionName(s, id) + "(" + argumentTypes(f, ",") + ")"
	}
	return ""
}

// routineFunctions are those that describe a function of pg_proc.
func routineFunctions() map[string]function {
	of := func(own func(*routine, []string) cell, builtin func(record) cell) function {
		return func(s *system, args []string) (cell, error) {
			if f := s.routine(oidOf(args[0])); f != nil {
				return own(f, args), nil
			} else if f := builtinFunctions().byOID[oidOf(args[0])]; f != nil && builtin != nil {
				return builtin(f), nil
			}
			return null, nil
		}
	}
	builtinArguments := func(f record) cell { return text(argumentTypes(f, ", ")) }
	return map[string]function{
		"pg_get_function_result": of(func(f *routine, _ []string) cell { return when(!f.Procedure, text(f.result())) },
			func(f record) cell { return text(builtinTypeName(oidOf(f["prorettype"].text))) }),
		"pg_get_function_arguments":          of(func(f *routine, _ []string) cell { return text(f.arguments(true)) }, builtinArguments),
		"pg_get_function_identity_arguments": of(func(f *routine, _ []string) cell { return text(f.arguments(false)) }, builtinArguments),
		"pg_get_functiondef":                 of(func(f *routine, _ []string) cell { return text(f.definition()) }, nil),
		"pg_get_function_sqlbody":            of(func(f *routine, _ []string) cell { return f.parsedBody() }, nil),
		"pg_function_is_visible":             of(func(f *routine, _ []string) cell { return flag(f.isVisible()) }, func(record) cell { return flag(true) }),
		"pg_get_function_arg_default": of(func(f *routine, args []string) cell {
			if n, _ := strconv.Atoi(args[1]); n >= 1 && n <= len(f.Params) {
				return f.defaultOf(f.Params[n-1])
			}
			return null
		}, nil),
	}
}
