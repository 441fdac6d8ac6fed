package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// function answers a call. The table of functions has its signature, and has converted the arguments.
type function func(s *system, args []string) (cell, error)

var functions map[string]function

func init() {
	total := func(f func(s *system, args []string) cell) function {
		return func(s *system, args []string) (cell, error) { return f(s, args), nil }
	}
	functions = map[string]function{
		"pg_backend_pid":  total(func(s *system, _ []string) cell { return number(s.session.pid) }),
		"current_schemas": total(currentSchemas),
		"format_type":     total(func(s *system, args []string) cell { return text(s.formatType(oidOf(args[0]), atoi(args[1]))) }),
		"obj_description": total(objectDescription), "shobj_description": total(databaseDescription), "col_description": total(columnDescription),
		"pg_get_userbyid": total(func(s *system, args []string) cell {
			return text(cmp.Or(s.roleName(oidOf(args[0])), "unknown (OID="+args[0]+")"))
		}),
		"pg_encoding_to_char": total(func(_ *system, args []string) cell { return either(atoi(args[0]) == utf8Encoding, "UTF8", "") }),
		"pg_char_to_encoding": total(func(_ *system, args []string) cell {
			return cmp.Or(when(strings.ReplaceAll(lower(args[0]), "-", "") == "utf8", number(utf8Encoding)), number(-1))
		}),
		"oidvectortypes": total(typeNames), "pg_size_bytes": sizeInBytes, "current_setting": currentSetting,
		"pg_postmaster_start_time": total(func(*system, []string) cell { return instant(started) }),
		"current_query":            ownActivity(func(a *Activity) cell { return text(a.query) }),
		"inet_client_addr":         ownActivity((*Activity).clientAddress), "inet_client_port": ownActivity((*Activity).clientPort),
		"pg_get_expr": total(expressionText), "pg_blocking_pids": total(blockingSessions),
		"pg_get_constraintdef": total(constraintDefinition), "pg_get_indexdef": total(indexDefinition),
		"pg_get_viewdef": total(viewDefinition), "pg_get_ruledef": total(ruleDefinition), "pg_get_partkeydef": total(partitionKey),
		"pg_get_serial_sequence": serialSequence,

		"row_security_active": total(func(s *system, args []string) cell { return flag(s.ex.Names.IsRestricted(catalog.ID(regOID(args[0])))) }),
		"pg_my_temp_schema":   total(tempSchema),
		"pg_table_is_visible": total(tableIsVisible),
		"pg_type_is_visible": total(func(s *system, args []string) cell {
			t := s.typeByOID(oidOf(args[0]))
			return when(t != nil, flag(t != nil && t.isVisible()))
		}),

		"acldefault": defaultAccessList, "aclexplode": explodedAccessList, "has_any_column_privilege": anyColumnPrivilege,
		"pg_sequence_last_value":       func(s *system, args []string) (cell, error) { return lastValue(s, regOID(args[0])) },
		"pg_indexam_has_property":      total(indexMethodProperty),
		"pg_index_column_has_property": total(indexColumnProperty),
		"pg_relation_is_updatable":     total(relationIsUpdatable), "pg_column_is_updatable": total(columnIsUpdatable), "pg_get_triggerdef": total(triggerDefinition),
		"pg_trigger_depth": total(func(s *system, _ []string) cell { return number(s.ex.TriggerDepth) }),
		"pg_collation_is_visible": total(func(s *system, args []string) cell {
			return when(slices.ContainsFunc(sources["pg_collation"].rows(s), func(r row) bool { return r("oid").text == args[0] }), flag(true))
		}),
		"pg_table_size": total(relationSize), "pg_relation_size": total(relationSize), "pg_database_size": databaseSize, "pg_size_pretty": prettySize,
		"has_table_privilege": privilege(regClass, false), "has_schema_privilege": privilege(regNamespace, true),
		"has_function_privilege": privilege(regProcedure, false), "has_type_privilege": privilege(regDataType, false),
		"pg_has_role": hasRole, "has_database_privilege": databasePrivilege, "has_column_privilege": columnPrivilege,
	}
	maps.Copy(functions, routineFunctions())
	for name, t := range map[string]regType{
		"regclass": regClass, "regnamespace": regNamespace, "regrole": regRole, "regtype": regDataType, "regproc": regProc, "regprocedure": regProcedure,
	} {
		functions[name], functions["to_"+name] = t.cast, t.lookUp
	}
}

// currentSchemas returns the text of an array.
func currentSchemas(s *system, args []string) cell {
	schemas := s.directory().searched
	if args[0] != "true" {
		schemas = s.directory().path(s.ex)
	}
	names := make([]string, len(schemas))
	for i, in := range schemas {
		names[i] = s.schemaName(in)
	}
	return arrayText(names)
}

func currentSetting(s *system, args []string) (cell, error) {
	setting, err := s.ex.Settings.Find(args[0])
	if err == nil {
		return text(s.ex.Settings.Get(setting)), nil
	} else if args[1] == "true" {
		err = nil
	}
	return null, err
}

func typeNames(s *system, args []string) cell { return text(s.typeNames(args[0], ", ")) }

func tempSchema(s *system, _ []string) cell {
	if temp := s.ex.Txn.TempSchema(); temp != nil {
		return number(temp.ID)
	}
	return number(0)
}

func databaseDescription(s *system, args []string) cell {
	if o, _ := s.database(args[0]); o != nil && args[1] == "pg_database" {
		return optional(o.Comment)
	}
	return null
}

func columnDescription(s *system, args []string) cell {
	r, n := s.directory().byOID[oidOf(args[0])], atoi(args[1])
	switch {
	case r == nil || n < 0 || n > len(r.outline()):
		return null
	case n == 0:
		return optional(r.comment())
	}
	return optional(r.outline()[n-1].comment)
}

// constraint finds one by its OID, or by that of its index.
func (s *system) constraint(id oid, index bool) *constraint {
	for _, r := range s.directory().relations {
		if !r.mayOwn(id) {
			continue
		}
		for _, c := range r.read().constraints {
			if index && c.index == id || !index && c.oid == id {
				return c
			}
		}
	}
	return nil
}

func constraintDefinition(s *system, args []string) cell {
	if c := s.constraint(oidOf(args[0]), false); c != nil {
		return text(c.definition(args[1] == "true"))
	}
	for _, c := range s.domainChecks() {
		if c.oid == oidOf(args[0]) {
			return text(c.definition(args[1] == "true"))
		}
	}
	return triggerConstraintDefinition(s, oidOf(args[0]))
}

func indexDefinition(s *system, args []string) cell {
	switch c, n := s.constraint(oidOf(args[0]), true), atoi(args[1]); {
	case c == nil:
		return null
	case n == 0:
		return text(c.indexDefinition(args[2] == "true"))
	case n < 0 || n > len(c.Shape().All()):
		return text("")
	default:
		return text(c.partText(c.Shape().All()[n-1], args[2] == "true"))
	}
}

// indexMethodProperty knows PostgreSQL's methods by their OIDs.
func indexMethodProperty(_ *system, args []string) cell {
	const btree, hash, gist, gin, brin, spgist = 403, 405, 783, 2742, 3580, 4000
	methods, known := map[string][]oid{
		"can_order": {btree}, "can_unique": {btree}, "can_multi_col": {btree, gist, gin, brin},
		"can_exclude": {btree, hash, gist, spgist}, "can_include": {btree, gist, spgist},
	}[lower(args[1])]
	method := oidOf(args[0])
	return when(known && slices.Contains([]oid{btree, hash, gist, gin, brin, spgist}, method), flag(slices.Contains(methods, method)))
}

// indexColumnProperty knows the properties that tell of a column's order.
func indexColumnProperty(s *system, args []string) cell {
	c, n := s.constraint(regOID(args[0]), true), atoi(args[1])
	if c == nil || n < 1 || n > len(c.Shape().Parts) {
		return null
	}
	part, ordered := c.Shape().Parts[n-1], c.method() == table.DefaultMethod
	holds, known := map[string]bool{
		"asc": !part.Descending, "desc": part.Descending, "nulls_first": part.NullsFirst, "nulls_last": !part.NullsFirst, "orderable": true,
	}[lower(args[2])]
	return when(known, flag(holds && ordered))
}

func viewDefinition(s *system, args []string) cell {
	if r := s.directory().byOID[regOID(args[0])]; r != nil {
		return r.viewDefinition()
	}
	return null
}

func ruleDefinition(s *system, args []string) cell {
	for _, r := range s.directory().relations {
		if r.ruleOID() == oidOf(args[0]) && r.hasRule() {
			return text(`CREATE RULE "_RETURN" AS ON SELECT TO ` + r.qualified() + " DO INSTEAD" + r.viewDefinition().text)
		}
	}
	return null
}

func partitionKey(s *system, args []string) cell {
	r := s.directory().byOID[oidOf(args[0])]
	if r == nil || len(r.read().metadata.PartitionColumns) == 0 {
		return null
	}
	return text("LIST (" + quoteAll(r.read().metadata.PartitionColumns) + ")")
}

// column finds a column by name or number. It returns nil if the OID is not that of a table or view.
func (s *system) column(relation, name string) (*column, error) {
	id, err := regClass.resolve(s, relation)
	r := s.directory().byOID[id]
	if err != nil || r == nil {
		return nil, err
	}
	for _, c := range r.outline() {
		if strings.EqualFold(c.name, name) || c.number == atoi(name) {
			return c, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, r.name)
}

func serialSequence(s *system, args []string) (cell, error) {
	c, err := s.column(args[0], args[1])
	if c == nil {
		return null, err
	}
	for _, o := range s.ex.Txn.Catalog().Owned(catalog.ID(c.of.oid)) {
		if strings.EqualFold(o.Sequence.Column, c.name) {
			return text(quote(c.of.schemaName()) + "." + quote(o.Name)), nil
		}
	}
	if c.sequence == nil || c.sequence.numbered == nil {
		return null, nil
	}
	return text(quote(c.of.schemaName()) + "." + quote(c.sequence.name)), nil
}

func tableIsVisible(s *system, args []string) cell {
	in, name := s.class(oidOf(args[0]))
	return when(in != nil, flag(s.directory().visible(in, name)))
}

func relationSize(s *system, args []string) cell {
	id := regOID(args[0])
	if r := s.directory().byOID[id]; r != nil {
		return when(!r.isTable() || r.read().snapshot != nil, number(r.size()))
	}
	in, _ := s.class(id)
	return when(in != nil, number(0))
}

// database finds a catalog by name or OID. An OID that does not exist is no error.
func (s *system) database(input string) (*catalog.Object, error) {
	if o := s.findDatabase(input); o != nil {
		return o, nil
	}
	if oidOf(input) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", input)
	}
	if o := s.ex.Txn.Catalog().Get(catalog.ID(oidOf(input))); o != nil && o.Kind == catalog.KindCatalog {
		return o, nil
	}
	return nil, nil
}

func databaseSize(s *system, args []string) (cell, error) {
	database, err := s.database(args[0])
	if database == nil {
		return null, err
	}
	var size int64
	state := s.ex.Txn.Catalog()
	for _, in := range state.Children(database.ID) {
		for _, o := range state.Tree(in.ID) {
			size += (&relation{s: s, oid: oid(o.ID), name: o.Name, schema: &schema{name: in.Name}, object: o}).size()
		}
	}
	return number(size), nil
}

func sizeInBytes(_ *system, args []string) (cell, error) {
	input := lower(strings.TrimSpace(args[0]))
	amount := strings.TrimRightFunc(input, unicode.IsLetter)
	power := slices.Index([]string{"bytes", "kb", "mb", "gb", "tb", "pb"}, cmp.Or(input[len(amount):], "bytes"))
	size, err := decimal.NewFromString(strings.TrimSpace(amount))
	if err != nil || power < 0 || max(size.Exponent(), -size.Exponent()) > types.MaxPrecision {
		return null, sqlerr.New(sqlerr.InvalidParameterValue, "invalid size: %q", args[0])
	}
	if size = size.Mul(decimal.NewFromInt(1 << (10 * power))).Round(0); !size.BigInt().IsInt64() {
		return null, sqlerr.New(sqlerr.NumericValueOutOfRange, "bigint out of range")
	}
	return text(size.String()), nil
}

// prettySize keeps at least two digits, and rounds halves away from zero.
func prettySize(_ *system, args []string) (cell, error) {
	size, err := decimal.NewFromString(args[0])
	if err != nil || size.Abs().LessThan(decimal.NewFromInt(10*1024)) {
		return text(size.String() + " bytes"), err
	}
	var unit string
	for _, unit = range []string{"kB", "MB", "GB", "TB", "PB"} {
		if size = size.Mul(decimal.New(9765625, -10)); size.Abs().Round(0).LessThan(decimal.NewFromInt(10 * 1024)) { // ÷ 1024
			break
		}
	}
	return text(size.Round(0).String() + " " + unit), nil
}
