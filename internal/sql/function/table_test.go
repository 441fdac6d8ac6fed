package function

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// sample returns an argument for a parameter; word is the text to use where it wants text.
func sample(t *testing.T, p param, word string) plan.Expr {
	integerType := types.Of(types.Int)
	typ, text := p.typ, word
	switch p.word {
	case anyLambda:
		return &plan.Lambda{Params: []*plan.Column{{Type: integerType}}, Body: constOf(types.BoolValue(true))}
	case anyType, anyText:
		typ = types.Of(types.Text)
	case element, integer, number, mapKey:
		typ = integerType
	case elements:
		typ = types.ArrayOf(integerType)
	case anyMap:
		typ = types.MapOf(integerType, integerType)
	}
	if !typ.IsString() {
		texts := map[types.Kind]string{
			types.Array: "{1,2}", types.Double: "0.5", types.Map: `{"1": 1}`, types.Time: "01:02", types.Date: "2024-01-02",
			types.JSON: word, types.JSONB: word, types.Timestamp: "2024-01-02", types.TimestampTZ: "2024-01-02", types.Interval: "1 day",
			types.Inet: "10.0.0.1", types.UUID: "6ba7b810-9dad-11d1-80b4-00c04fd430c8", types.JSONPath: "true",
		}
		if text = texts[typ.Kind]; text == "" {
			text = "1"
		}
	}
	if typ.Kind == types.Interval {
		return constOf(types.Value{Type: types.DayToSecond.Type(), Days: 1})
	}
	if p.word == "double[]" {
		text = "{0.5}"
	}
	v, err := types.Parse(text, typ, nil)
	if err != nil && text == word {
		return sample(t, p, "1")
	}
	if err != nil {
		t.Fatal(err)
	}
	return constOf(v)
}

func query(kind Kind, e plan.Expr) plan.Node {
	column := &plan.Column{Type: e.Type()}
	if kind == Scalar || kind == Set {
		return &plan.Project{Input: plan.OneRow(), Outputs: []plan.Output{{Column: column, Expr: e}}}
	}
	m := &plan.Measure{Column: column, Call: e.(*plan.Call)}
	if kind == Window {
		m.Over = &plan.Over{}
		return &plan.Window{Input: plan.OneRow(), Measures: []*plan.Measure{m}}
	}
	if kind == OrderedSet {
		m.OrderBy = []plan.SortKey{{Expr: m.Call.Args[len(m.Call.Args)-1]}}
	}
	return &plan.Aggregate{Input: plan.OneRow(), Measures: []*plan.Measure{m}}
}

// TestEveryEntryRunsOnTheEngine catches a template that the engine does not understand. Values are tested in sqltest,
// as are the entries that need more particular arguments than these.
func TestEveryEntryRunsOnTheEngine(t *testing.T) {
	e, err := engine.Open(t.Context(), engine.Config{ScratchDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	conn, err := e.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Release()
	zone, _ := time.LoadLocation("Europe/Berlin")
	run := func(f *entry, kind Kind, word string) error {
		env := &Env{Rules: coerce.Rules{Zone: zone, Now: time.Now()}, Setting: func(string) (string, bool) { return "on", true }}
		if f.dialects != nil && f.dialects[0] == ast.Spark {
			env.Dialect = ast.Spark
		}
		var args []plan.Expr
		for _, p := range f.params {
			args = append(args, sample(t, p, word))
		}
		f.kind = kind
		c, err := env.apply(f, f.names[0], args)
		if err == nil && f.rule != nil {
			err = f.rule(c)
		}
		if err != nil {
			return err
		}
		sql, err := duckdb.Query(t.Context(), query(kind, c.Expr), nil)
		if err != nil {
			return err
		}
		rows, err := conn.Query(t.Context(), sql, []types.Type{c.Expr.Type()})
		if err == nil {
			_, err = rows.All(t.Context())
		}
		return err
	}
	particular := strings.Fields("json_build_object jsonb_build_object from_json variant_get try_variant_get to_variant_object json_to_record json_to_recordset flatten arrays_zip zip_with aggregate " +
		"array_fill array_sort map_from_entries map_filter transform_keys transform_values map_zip_with inline_outer raise_error map map_from_arrays named_struct inline " +
		"jsonb_to_record jsonb_to_recordset json_populate_record jsonb_populate_record json_populate_recordset jsonb_populate_recordset is_account_group_member " +
		"enum_first enum_last enum_range from_csv to_csv to_json schema_of_json schema_of_csv histogram_numeric window window_time " +
		"acosh width_bucket get_byte set_byte get_bit timezone normalize date_trunc assert_true try_add try_subtract try_multiply try_divide try_mod overlaps")
	for _, s := range sections() {
		if slices.Contains([]string{serverFunctions()[0].names[0], jobFunctions()[0].names[0], sequenceFunctions()[0].names[0], catalogFunctions()[0].names[0], catalogSets()[0].names[0]}, s.entries[0].names[0]) {
			continue // the server runs these, and the scripts test them
		}
	entries:
		for _, f := range s.entries {
			if slices.Contains(particular, f.names[0]) {
				continue
			}
			var failures []string
			for _, word := range []string{"1", "9", "hour", "day", "UTC", "2024-01-02", "", "(a)", "$", "escape", "utf8", "mon", "[1]", "{}", "md5"} {
				err := run(f, s.kind, word)
				if err == nil {
					continue entries
				}
				failures = append(failures, fmt.Sprintf("%q: %v", word, err))
			}
			t.Errorf("%s(%s) fails with %s", f.names[0], f.signature, strings.Join(failures, "\n"))
		}
	}
}
