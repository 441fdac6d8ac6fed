package function

import (
	"slices"
	"strings"

	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// catalogFunctions describe the database. The session answers them: see coerce.Catalog.
func catalogFunctions() []*entry {
	asks := func(names, signature, doc string) *entry { return fn(names, signature, "", "", doc).with(ask) }
	entries := []*entry{
		asks("pg_backend_pid", "-> int", "The number of this session."),
		fn("current_schemas", "bool -> name[]", "", "", "The schemas that are searched; with true, also those that the path does not name.").with(askForArray),
		fn("format_type", "oid, int -> text", "", "", "The name of a type with a modifier, which may be NULL.").with(formatType),
		asks("obj_description", "oid, text='' -> text", "The comment on an object, which the system table of that name has."),
		asks("shobj_description", "oid, text -> text", "The comment on a catalog."),
		asks("col_description", "oid, int -> text", "The comment on a column."),
		asks("pg_get_userbyid", "oid -> name", "The name of a role."),
		asks("pg_encoding_to_char", "int -> name", "The name of an encoding; only UTF8, which is 6, has one."),
		asks("pg_char_to_encoding", "text -> int", "The number of an encoding."),
		asks("pg_get_expr", "text, oid, bool=false -> text", "The text of a default, a CHECK or an index's expression."),
		fn("pg_blocking_pids", "int -> int[]", "", "", "The sessions that hold a lock for which one waits.").with(askForArray),
		asks("pg_get_constraintdef", "oid, bool=false -> text", "The definition of a constraint."),
		asks("pg_get_indexdef", "oid, int=0, bool=false -> text", "The definition of an index, or one of its columns."),
		asks("pg_get_viewdef", "regclass, bool=false -> text", "The query of a view."),
		asks("pg_get_viewdef", "regclass, int -> text", ""),
		asks("pg_get_ruledef", "oid, bool=false -> text", "The rule that stands for a view."),
		asks("pg_get_partkeydef", "oid -> text", "The columns by which a table is partitioned."),
		asks("pg_get_serial_sequence", "text, text -> text", "The sequence that belongs to a column."),
		asks("pg_get_function_result", "oid -> text", "The result type of a function in pg_proc."),
		asks("pg_get_function_arguments", "oid -> text", "Its parameters."),
		asks("pg_get_function_identity_arguments", "oid -> text", "The same without their defaults."),
		asks("pg_get_function_arg_default", "oid, int -> text", "The default of one of them."),
		asks("pg_get_functiondef", "oid -> text", "The statement that creates a user's function or procedure."),
		asks("pg_get_function_sqlbody", "oid -> text", "Its body, if that is no string."),
		asks("pg_get_triggerdef", "oid, bool=false -> text", "The definition of a trigger."),
		fn("pg_get_statisticsobjdef pg_get_statisticsobjdef_columns", "oid, bool=false -> text", "NULL", "", "NULL: there are no such objects."),
		fn("pg_tablespace_location", "oid -> text", "CASE WHEN $1 IS NOT NULL THEN '' END", "", "Empty, as for PostgreSQL's own tablespaces."),
		fn("pg_relation_is_publishable", "regclass -> bool", "CASE WHEN $1 IS NOT NULL THEN false END", "", "False: there is no replication."),
		fn("pg_is_in_recovery", "-> bool", "false", "", "False: the server is no standby."),
		fn("pg_stat_get_numscans", "oid -> bigint", "CASE WHEN $1 IS NOT NULL THEN 0 END", "", "0: scans are not counted."),
		asks("pg_my_temp_schema", "-> oid", "The schema of the session's temporary objects, or 0."),
		fn("pg_is_other_temp_schema", "oid -> bool", "CASE WHEN $1 IS NOT NULL THEN false END", "", "False: a session sees only its own."),
		asks("pg_table_is_visible", "oid -> bool", "Whether a relation's bare name finds it."),
		asks("pg_type_is_visible", "oid -> bool", "The same for a type."),
		asks("pg_function_is_visible", "oid -> bool", "The same for a function."),
		asks("pg_collation_is_visible", "oid -> bool", "The same for a collation."),
		asks("pg_table_size pg_total_relation_size", "regclass -> bigint", "The bytes in the files of a table's current version."),
		asks("pg_relation_size", "regclass, text=main -> bigint", "The same."),
		fn("pg_indexes_size", "regclass -> bigint", "CASE WHEN $1 IS NOT NULL THEN 0 END", "", "0: indexes take no space."),
		asks("pg_database_size", "str -> bigint", "The sizes of a catalog's tables, added up."),
		fn("acldefault", "text, oid -> aclitem[]", "", "", "The privileges that a kind of object starts with, given its owner.").with(askForArray),
		asks("pg_sequence_last_value", "regclass -> bigint", "The last value of a sequence, or NULL before the first."),
		asks("pg_indexam_has_property", "oid, text -> bool", "Whether a method of indexes can_order, can_unique, can_multi_col, can_exclude or can_include in PostgreSQL."),
		asks("pg_index_column_has_property", "regclass, int, text -> bool", "Whether a column of an index is asc, desc, nulls_first, nulls_last or orderable."),
		asks("pg_column_is_updatable", "regclass, int, bool -> bool", "Whether UPDATE can set a column, with or without triggers."),
		asks("pg_relation_is_updatable", "regclass, bool -> int", "The sum of 4 for UPDATE, 8 for INSERT and 16 for DELETE, with or without triggers."),
		fn("pg_get_partition_constraintdef", "oid -> text", "NULL", "", "NULL: there are no such objects."),
		fn("pg_partition_root", "regclass -> regclass", "NULL", "", "NULL: a partition is not a table of its own."),
		asks("row_security_active", "regclass -> bool", "Whether policies, a row filter or masks apply to the user on a table."),
		fn("pg_opclass_is_visible pg_opfamily_is_visible pg_operator_is_visible", "oid -> bool", "CASE WHEN $1 IS NOT NULL THEN true END", "",
			"True: all are in pg_catalog."),
		fn("pg_conversion_is_visible pg_statistics_obj_is_visible pg_ts_config_is_visible pg_ts_dict_is_visible pg_ts_parser_is_visible pg_ts_template_is_visible",
			"oid -> bool", "NULL", "", "NULL: there are no such objects."),
		asks("pg_trigger_depth", "-> int", "How many triggers are running, one within the other."),
		fn("getdatabaseencoding pg_client_encoding", "-> name", "'UTF8'", "", "UTF8, the only encoding."),
		asks("oidvectortypes", "oidvector -> text", "The names of some types, between commas."),
		asks("pg_size_bytes", "text -> bigint", "The bytes in a size with a unit."),
		asks("pg_postmaster_start_time pg_conf_load_time", "-> timestamptz", "When the server started."),
		asks("current_query", "-> text", "The text of the statement that is running."),
		asks("inet_client_addr", "-> inet", "The client's address."),
		asks("inet_client_port", "-> int", "The client's port."),
		fn("information_schema._pg_char_max_length", "oid, int -> int", "CASE WHEN $1 IN (1042, 1043) AND $2 <> -1 THEN $2 - 4 END", "",
			"The length in the modifier of a type of strings."),
		asks("pg_size_pretty", "numeric -> text", "A number of bytes with a unit."),
	}
	for _, reg := range []string{"regclass", "regtype", "regproc", "regprocedure", "regnamespace", "regrole"} {
		entries = append(entries, asks("to_"+reg, "text -> "+reg, "The cast, with NULL for a name that does not exist."))
	}
	for _, name := range []string{
		"has_table_privilege has_sequence_privilege", "has_any_column_privilege", "has_schema_privilege", "has_database_privilege",
		"has_function_privilege", "has_type_privilege", "pg_has_role",
	} {
		entries = append(entries, asks(name, "str, text -> bool", "Whether the user has one of some privileges on an object, given by name or OID. Another user may come first."),
			asks(name, "str, str, text -> bool", ""))
	}
	return append(entries, asks("has_column_privilege", "str, str, text -> bool", "The same for a table and a column."),
		asks("has_column_privilege", "str, str, str, text -> bool", ""))
}

func sequenceFunctions() []*entry {
	acts := func(name, signature, doc string) *entry { return fn(name, signature, "", "", doc).volatile().with(ask) }
	return []*entry{
		acts("nextval", "regclass -> bigint", "Advances a sequence, and returns its new value."),
		acts("setval", "regclass, bigint, bool=true -> bigint", "Makes a value the last one of a sequence or, with false, its next."),
		acts("currval", "regclass -> bigint", "The value that the session last got from a sequence."),
		acts("lastval", "-> bigint", "The value that the session last got from any."),
	}
}

func catalogSets() []*entry {
	return []*entry{
		fn("pg_get_keywords", "-> rows", "", "", "The reserved words.").with(keywords),
		fn("aclexplode", "aclitem[] -> rows", "", "", "A row for each privilege in an access list.").with(explodeAccessList),
		fn("pg_options_to_table", "text[] -> rows", "list_transform($1, lambda o: struct_pack(option_name := split_part(o, '=', 1), "+
			"option_value := CASE WHEN contains(o, '=') THEN substr(o, strpos(o, '=') + 1) END))", "", "The names and values of options.").with(optionRows),
		fn("pg_partition_ancestors", "regclass -> regclass[]", "[]", "", "No rows: a partition is not a table of its own."),
		fn("information_schema._pg_expandarray", "T[] -> rows", "list_transform($1, lambda x, i: struct_pack(x := x, n := i))", "",
			"The elements of an array as x, and their positions as n.").with(expandArray),
	}
}

func ask(c *call) (err error) {
	c.Expr, err = c.env.Ask(c.Name, c.Result, c.Args...)
	return err
}

func askForArray(c *call) error {
	text, err := c.env.Ask(c.Name, types.Of(types.Text), c.Args...)
	if constant, ok := text.(*plan.Const); ok {
		constant.Value.Type = types.Of(types.Unknown) // so that the cast gives a constant
	}
	if err == nil {
		c.Expr, err = c.env.Explicit(text, c.Result, false)
	}
	return err
}

// formatType tells a NULL modifier from -1, since only the latter turns "character" into "bpchar".
func formatType(c *call) (err error) {
	if c.Args[1], err = c.env.Call("coalesce", c.Args[1], &plan.Const{Value: types.IntValue(-2)}); err != nil {
		return err
	}
	return ask(c)
}

func keywords(c *call) error {
	text := types.Of(types.Text)
	row := types.StructOf(types.Field{Name: "word", Type: text}, types.Field{Name: "catcode", Type: types.QuotedChar.Type()},
		types.Field{Name: "barelabel", Type: types.Of(types.Bool)}, types.Field{Name: "catdesc", Type: text}, types.Field{Name: "baredesc", Type: text})
	c.Result, c.Spread = c.rowsOf(row), true
	c.DuckDB = "list_transform(string_split(" + c.add(types.TextValue(strings.Join(parser.Reserved(), " "))) + ", ' '), lambda w: " +
		"struct_pack(word := w, catcode := 'R', barelabel := false, catdesc := 'reserved', baredesc := 'requires AS'))"
	return nil
}

func explodeAccessList(c *call) error {
	text := types.Of(types.Text)
	items := &plan.Call{Name: "array_to_string", Args: []plan.Expr{c.Args[0]}, Result: text, DuckDB: "array_to_string($1, ' ')"}
	grants, err := c.env.Ask(c.Name, text, items)
	c.Args[0], c.Spread = grants, true
	c.Result = c.rowsOf(types.StructOf(types.Field{Name: "grantor", Type: types.Oid.Type()}, types.Field{Name: "grantee", Type: types.Oid.Type()},
		types.Field{Name: "privilege_type", Type: text}, types.Field{Name: "is_grantable", Type: types.Of(types.Bool)}))
	c.DuckDB = `from_json($1, '[{"grantor": "BIGINT", "grantee": "BIGINT", "privilege_type": "VARCHAR", "is_grantable": "BOOLEAN"}]')`
	return err
}

func optionRows(c *call) error {
	text := types.Of(types.Text)
	c.Result, c.Spread = c.rowsOf(types.StructOf(types.Field{Name: "option_name", Type: text}, types.Field{Name: "option_value", Type: text})), true
	return nil
}

func expandArray(c *call) error {
	c.Column = "_pg_expandarray"
	c.Result = c.rowsOf(types.StructOf(types.Field{Name: "x", Type: *c.arg(0).Elem}, types.Field{Name: "n", Type: types.Of(types.Int)}))
	return nil
}

// countFromZero corrects a function that takes or gives positions, if its array is an int2vector or oidvector.
func countFromZero(c *call, name string) {
	if len(c.given) == 0 || !c.given[0].Type().IsVector() {
		return
	}
	switch {
	case name == "[]" || name == "[:]":
		c.DuckDB = strings.NewReplacer("$2", "(CAST($2 AS BIGINT) + 1)", "$3", "(CAST($3 AS BIGINT) + 1)").Replace(c.DuckDB)
	case slices.Contains([]string{"array_lower", "array_upper", "array_position"}, name):
		c.DuckDB = "(" + c.DuckDB + ") - 1"
	case name == "generate_subscripts":
		c.DuckDB = "list_transform(" + c.DuckDB + ", lambda place: place - 1)"
	}
}
