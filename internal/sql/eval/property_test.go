package eval_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

var (
	cases = flag.Int("cases", 2000, "how many random plans to try")
	seed  = flag.Uint64("seed", 1, "which ones")
)

// family is some types, texts of their values, and forms of expressions that yield them. In a form a capital letter in
// braces stands for an expression of that family, and {=} for one of a family that is chosen once for the form.
type family struct{ types, values, forms string }

// The lists are separated by semicolons.
var families = map[byte]family{
	'B': {
		"boolean", "true;false",
		"{=} = {=};{=} <> {=};{=} < {=};{=} <= {=};{=} > {=};{=} >= {=};{=} IS DISTINCT FROM {=};{=} IS NOT DISTINCT FROM {=};{=} IS NULL;" +
			"{=} IS NOT NULL;{=} IN ({=}, {=});{=} NOT IN ({=}, {=}, {=}, {=}, {=}, {=}, {=});{=} BETWEEN {=} AND {=};{I} < {N};{N} = {F};{I} >= {F};" +
			"{B} AND {B};{B} OR {B} OR {B};NOT {B};{B} IS TRUE;{S} LIKE {P};{S} NOT LIKE {P};{S} LIKE {P} ESCAPE 'a';{S} LIKE {S};rlike({S}, '^[a-b%]+\\\\s?$|.@');rlike({S}, 'A');{D} < {T}",
	},
	'I': {
		"tinyint;smallint;int;int;bigint;bigint",
		"0;1;-1;2;3;7;-5;10;100;127;-128;32767;-32768;16777217;2147483647;-2147483648;3037000500;9007199254740993;9223372036854775807;-9223372036854775808",
		"{I} + {I};{I} - {I};{I} * {I};{I} / {I};{I} % {I};- {I};+ {I};abs({I});length({S});year({D});month({T});day({D});hour({T});minute({T});" +
			"try_add({I}, {I});{I} div {I};CAST({B} AS int);round({I})",
	},
	'N': {
		"numeric;decimal(3,3);decimal(4,1);decimal(10,2);decimal(10,2);decimal(18,0);decimal(18,9);decimal(20,4);decimal(38,0);decimal(38,18);decimal(38,18);decimal(38,37)",
		"0;1;-1;0.5;-0.5;2.5;0.005;-0.045;1.005;3;19.99;999.95;0.9995;0.000000001;0.000000000000000007;99999999.99;123456.789012345678;" +
			"999999999999999999;99999999999999999999.5;-99999999999999999999999999999999999999;9.9999999999999999999999999999999999999",
		"{N} + {N};{N} - {N};{N} * {N};{N} / {N};{N} * {I};{I} + {N};{N} / {I};{N} / {N} + 1;- {N};abs({N});floor({N});round({N});round({N}, 2);round({N}, 20);" +
			"round({N}, -1);round({N} / {N}, 2);extract(year FROM {T});extract(month FROM {D});extract(hour FROM {T});extract(day FROM {V});extract(minute FROM {C})",
	},
	'F': {
		"real;double precision;double precision",
		"0;-0;1;-1;0.1;0.5;2.5;-3.5;1.005;0.0001;1e-7;16777217;123456.789;1e15;9223372036854775807;3.4e38;1e-38;1e-45;1.7e308;5e-324;NaN;Infinity;-Infinity",
		"{F} + {F};{F} - {F};{F} * {F};{F} / {F};{F} * {I};{N} + {F};- {F};abs({F});date_part('day', {T})",
	},
	'S': {
		"text;text;varchar;varchar(3);char(1);char(4);bpchar",
		";a;a  ; a b ;abc;ABC;aab;a%;a\\;é;Straße;İ;e\u0301;日本語;😀x;a\tb\t;12;-007;1.50;1e3; 1;true;t;99999999999;2024-02-29;2023-02-29;2024-03-10 02:30:00;" +
			"2024-11-03T01:30:00.5;2024-05-06 07:08:09+02:00;2024-05-06 23:08:09Z;now;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11;A0EEBC999-C0B-4EF8-BB6D-6BB9BD380A11",
		"{S} || {S};{S} || {=};concat({S}, {=});concat({S});lower({S});upper({S});trim({S});ltrim({S});rtrim({S});current_user;substring({S}, 2, 2);md5({S})",
	},
	'P': {"text", `;%;_;a%;%b;%a%;a_c;%a_;_%_;%ab;a\%;%\;__;%本_;a %;%%c`, "{P} || {P}"},
	'D': {
		"date", "2024-02-29;2024-01-31;1970-01-01;1969-12-31;2018-11-04;2011-12-30;1582-10-10;1000-01-02;0001-01-01;0044-03-15 BC;9999-12-31;20000-01-01;infinity;-infinity",
		"{D} + {I};{D} - {I};date_add({D}, {I});date_sub({D}, {I});current_date",
	},
	'T': {
		"timestamp;timestamptz;timestamp_ntz",
		"2024-01-31 12:00:00;2024-03-10 02:30:00;2024-03-09 02:30:00;2024-11-03 01:30:00;2024-11-03 05:30:00+00;2024-10-06 02:15:00;2024-04-07 01:45:00;" +
			"2018-11-04 00:30:00;2011-12-30 10:00:00;1999-12-31 23:59:59.5;2000-01-01 00:00:00.0005;1969-12-31 23:59:59.999999;1883-11-18 12:00:00;" +
			"2090-07-01 00:00:00;0001-01-01 00:00:00;9999-12-31 23:59:59.999999;200000-01-01 00:00:00;infinity;-infinity",
		"{T} + {V};{T} - {V};{V} + {T};CAST({T} AS timestamp(0));CAST({T} AS timestamptz(3));now();localtimestamp;current_timestamp(2);" +
			`date_trunc('day', {T});{T} AT TIME ZONE 'utc';{T} AT TIME ZONE 'America/New_York';{D} AT TIME ZONE 'Australia/Lord_Howe';{T} AT TIME ZONE 'EST';"timestamp"({T}, {I})`,
	},
	'C': {"time", "00:00:00;12:34:56.789;23:59:59.999999;24:00:00;00:00:10.5", "CAST({C} AS time(0));CAST({C} AS time(2));localtime"},
	'V': {
		"interval", "0;1 day;-1 day;24 hours;1 month;-1 month;30 days;1 year 1 month 2 days 03:04:05.678;-25 months 3 days -00:00:00.5;90 minutes;100000 years;2000000000 hours",
		"CAST({V} AS interval(0));CAST({V} AS interval(2))",
	},
	'U': {"uuid", "00000000-0000-0000-0000-000000000000;7fffffff-ffff-ffff-ffff-ffffffffffff;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "{U};CAST({W} AS uuid)"},
	'W': {"text", "A0EEBC999C0B4EF8BB6D6BB9BD380A11;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11;a0eebc99-9c0b-4ef8-bb6d-6bb9bd38;g0eebc999c0b4ef8bb6d6bb9bd380a11", "{W}"},
	'J': {"json;jsonb", `1;1.0;10;9;null;"a";{"b": 1,  "a": [2]}`, `{J};CAST(CAST({J} AS text) || {Z} AS json);CAST({Z} AS jsonb);CAST({Z} AS json)`},
	'Z': {"text;char(20)", `; ;{};[1,];NaN;01;1e2;-0;"\u0000";"\ud800";"é";{"a":1,"a":2}`, "{Z}"},
	'Y': {"bytea", `;a;\x00;\xff00`, "{Y} || {Y}"},
	'A': {"int[];decimal(5,2)[];varchar(3)[]", "{};{1};{1,NULL,2}", "{A}"},
}

const (
	letters     = "BBIIINNNFFSSSDTTTCVUJYA"
	commonForms = "CASE WHEN {B} THEN {=} ELSE {=} END;CASE {I} WHEN {I} THEN {=} WHEN {I} THEN {=} END;coalesce({=}, {=});coalesce({=}, {=}, {=});" +
		"nullif({=}, {=});greatest({=}, {=});least({=}, {=}, {=})"
)

var (
	hole = regexp.MustCompile(`\{.}`)
	// castFrom has the families that are worth casting to each, besides itself and text.
	castFrom = map[byte]string{'I': "NF", 'N': "IF", 'F': "IN", 'D': "T", 'T': "D", 'C': "T", 'S': letters}
	zones    = []string{"UTC", "UTC", "America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo", "Pacific/Apia", "Asia/Kolkata", "-3.5"}
)

// generator writes one query. Its columns come to be as the expressions need them.
type generator struct {
	*rand.Rand
	binder  *bind.Binder
	dialect ast.Dialect
	t       *testing.T
	rows    [][]string
	columns []byte
}

func (g *generator) pick(list string) string {
	items := strings.Split(list, ";")
	return items[g.IntN(len(items))]
}

func (g *generator) letter(of string) byte { return of[g.IntN(len(of))] }

// value returns a constant that the type holds.
func (g *generator) value(f byte, typ string) string {
	for range 5 {
		text := g.pick(families[f].values)
		switch random := g.IntN(4) == 0; {
		case g.IntN(12) == 0:
			return "CAST(NULL AS " + typ + ")"
		case random && (f == 'N' || f == 'F'):
			text = fmt.Sprintf("%.*f", g.IntN(12), g.NormFloat64()*float64(int64(1)<<g.IntN(40))/64)
		case random && f == 'T':
			text = fmt.Sprintf("%d-%02d-%02d %02d:30:59.%d", 1960+g.IntN(90), 1+g.IntN(12), 1+g.IntN(28), g.IntN(24), g.IntN(1e6))
		case g.dialect == ast.Spark:
			text = strings.ReplaceAll(text, `\`, `\\`)
		}
		sql := "CAST('" + text + "' AS " + typ + ")"
		if _, err := bound(g.t, g.binder, g.dialect, "SELECT "+sql); err == nil {
			return sql
		}
	}
	return "CAST(NULL AS " + typ + ")"
}

func (g *generator) column(f byte) string {
	i := strings.LastIndexByte(string(g.columns), f)
	if i < 0 || g.IntN(5) > 0 {
		typ := g.pick(families[f].types)
		for row := range g.rows {
			g.rows[row] = append(g.rows[row], g.value(f, typ))
		}
		i, g.columns = len(g.columns), append(g.columns, f)
	}
	return fmt.Sprintf("c%d", i)
}

func (g *generator) expr(f byte, depth int) string {
	form, same := families[f].forms, g.letter(letters)
	switch n := g.IntN(10); {
	case depth <= 0 && n < 3:
		return g.value(f, g.pick(families[f].types))
	case depth <= 0:
		return g.column(f)
	case n < 3:
		return g.pick("CAST;CAST;CAST;TRY_CAST") + "(" + g.expr(g.letter(castFrom[f]+string(f)+"S"), depth-1) + " AS " + g.pick(families[f].types) + ")"
	case n < 4:
		form, same = commonForms, f
	}
	return "(" + hole.ReplaceAllStringFunc(g.pick(form), func(h string) string {
		if h[1] == '=' {
			return g.expr(same, depth-1-g.IntN(2))
		}
		return g.expr(h[1], depth-1-g.IntN(2))
	}) + ")"
}

func (g *generator) query(f byte) string {
	g.rows = make([][]string, max(1, g.IntN(5)-1))
	g.column('B')
	e := g.expr(f, g.IntN(4))
	sql := "SELECT " + e + " AS x FROM ?"
	switch g.IntN(16) {
	case 0:
		sql = fmt.Sprintf("SELECT min(%s), max(%[1]s), count(%[1]s), count(*) FILTER (WHERE c0) FROM ? WHERE %s", e, g.expr('B', 0))
	case 1, 2:
		sql += " WHERE " + g.expr('B', 2)
	case 3:
		sql = fmt.Sprintf("SELECT x FROM (%s WHERE %s) AS q WHERE x IS NOT NULL AND %s", sql, g.expr('B', 1), g.pick("true;x = x"))
	case 4:
		sql += " LIMIT " + g.pick("0;1;2;NULL;ALL;1 + 1") + g.pick("; OFFSET 1; OFFSET 9")
	case 5:
		sql = "SELECT " + e + ", " + g.pick("row_number() OVER ();count(*) OVER ();max(c0) OVER (ROWS UNBOUNDED PRECEDING)") + " FROM ?"
	}
	var rows, names []string
	for _, row := range g.rows {
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	for i := range g.columns {
		names = append(names, fmt.Sprintf("c%d", i))
	}
	return strings.Replace(sql, "?", "(VALUES "+strings.Join(rows, ", ")+") AS v("+strings.Join(names, ", ")+")", 1)
}

// written extends a plan in one of the ways in which the write pipeline does, and says how.
func (g *generator) written(n plan.Node, f byte) (plan.Node, string) {
	first := n.Columns()[0]
	switch g.IntN(8) {
	case 0, 1:
		target, err := bound(g.t, g.binder, g.dialect, "SELECT CAST(NULL AS "+g.pick(families[g.letter(castFrom[f]+string(f))].types)+")")
		if err != nil {
			break
		}
		to := target.Columns()[0].Type
		to.Exact = to.Kind == types.Decimal && g.IntN(2) == 0
		if e, err := g.binder.Assign(&plan.Ref{Column: first}, to, "c"); err == nil {
			return with(n, e), "assigned to " + to.String()
		}
	case 2:
		return stored(n, first, g.IntN(2) == 0), "stored"
	case 3:
		return countedIf(n, &plan.IsNull{Operand: &plan.Ref{Column: first}}), "counted"
	}
	return n, "selected"
}

func TestRowsAreThoseOfTheEngine(t *testing.T) {
	conn, evaluated, faults := connect(t), 0, 0
	for i := 0; i < *cases && faults < 25; i++ {
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(i))), t: t, dialect: ast.Dialect(i % 2)}
		zone, f := zones[g.IntN(len(zones))], g.letter(letters)
		g.binder = binder(t, g.dialect, zone)
		sql := g.query(f)
		n, err := bound(t, g.binder, g.dialect, sql)
		if err != nil {
			continue
		}
		n, how := g.written(n, f)
		rows, ok := eval.RowsWith(n, handingOver(t, conn))
		if !ok {
			continue
		}
		evaluated++
		if fault := difference(t, conn, n, rows); fault != "" {
			faults++
			t.Errorf("case %d, dialect %v, in %s, %s: %s\n%s", i, g.dialect, zone, how, sql, fault)
		}
	}
	t.Logf("%d of %d plans were evaluated", evaluated, *cases)
	assert.Greater(t, evaluated, *cases/3)
}
