package parser

import (
	"errors"
	"strings"
	"testing"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// In each text, ‸ marks where the error must point.
func TestErrors(t *testing.T) {
	eachCase(t, `
		‸selec 1 ==> 42601 syntax error at or near "selec"
		select 'é'; select 1 +‸ ==> 42601 syntax error at end of input
		select 1 +‸; select 2 ==> 42601 syntax error at or near ";"
		select (1‸ ==> 42601 syntax error at end of input
		select 1‸) ==> 42601 syntax error at or near ")"
		select f(1,‸) ==> 42601 syntax error at or near ")"
		select a, ‸FROM t ==> 42601 syntax error at or near "FROM"
		select * ‸b from t ==> 42601 syntax error at or near "b"
		select a b ‸c ==> 42601 syntax error at or near "c"
		select * from t where ‸order by 1 ==> 42601 syntax error at or near "order"
		select * from ‸where a ==> 42601 syntax error at or near "where"
		select * from a left join b ‸where c ==> 42601 syntax error at or near "where"
		select 1 limit 1‸, 2 ==> 42601 syntax error at or near ","
		select a < b ‸<= c ==> 42601 syntax error at or near "<="
		select a between b ‸or c ==> 42601 syntax error at or near "or"
		select a ‸escape b ==> 42601 syntax error at or near "escape"
		select a in (‸) ==> 42601 syntax error at or near ")"
		select case when a ‸else b end ==> 42601 syntax error at or near "else"
		select case when a then b ‸then c end ==> 42601 syntax error at or near "then"
		select case a ‸end ==> 42601 syntax error at or near "end"
		select ‸1a ==> 42601 syntax error at or near "1a"
		select ‸? ==> 42601 syntax error at or near "?"
		select ‸'abc ==> 42601 unterminated quoted string at or near "'abc"
		select ‸/* a ==> 42601 unterminated /* comment at or near "/* a"
		select ‸"" ==> 42601 zero-length delimited identifier at or near """"
		select ‸E'\xff' ==> 22021 invalid byte sequence for encoding "UTF8"
		select ‸$0 ==> 42P02 there is no parameter $0
		select 1::struct<a int, ‸A int> ==> 42701 field "a" specified more than once
		select 1::‸regconfig ==> 0A000 the type regconfig is not supported
		select 1::numeric‸(39, 30) ==> 22023 NUMERIC precision 39 must be between 1 and 38
		create table t (a int,‸) ==> 42601 syntax error at or near ")"
		create table t (a int) comment 'a' ‸comment 'b' ==> 42601 the COMMENT clause is given twice
		create table t (a int default 1 ‸generated always as identity) ==> 42601 column "a" can have only one of a default, a generation expression and an identity
		merge into t using s on a when not matched then ‸delete ==> 42601 syntax error at or near "delete"
		merge into t using s on a when matched then delete ‸when matched then delete ==> 42601 unreachable WHEN clause specified after unconditional WHEN clause
		alter user u ‸rename to v ==> 0A000 ALTER ROLE ... RENAME is not supported
		select * from t x ‸tablesample (1 percent) ==> 0A000 TABLESAMPLE is not supported
		select * from ‸${env}.t ==> 0A000 the variable ${env} is not supported
		select * from t_‸${my.env} ==> 0A000 the variable ${my.env} is not supported
		use catalog ‸${c} ==> 0A000 the variable ${c} is not supported
		select 1 where a = ‸{{ day }} ==> 0A000 the variable {{ day }} is not supported
		select ‸:day ==> 42601 syntax error at or near ":"
		with c as (‸merge into t using s on true when matched then delete) select 1 ==> 0A000 MERGE in WITH is not supported`,
		func(text string) string {
			before, after, _ := strings.Cut(text, "‸")
			_, err := Parse(before+after, ast.Postgres)
			e, ok := errors.AsType[*sqlerr.Error](err)
			if !ok {
				return "no error"
			}
			if e.Position != len(before)+1 {
				t.Errorf("%s: the error is at %d", text, e.Position)
			}
			return string(e.Code) + " " + e.Message
		})
}

func TestTooComplex(t *testing.T) {
	const n = 100_000
	repeat := func(s string) string { return strings.Repeat(s, n) }
	for name, sql := range map[string]string{
		"brackets":       "select " + repeat("(") + "1" + repeat(")"),
		"case":           "select " + repeat("case when a then ") + "1" + repeat(" end"),
		"signs":          "select " + repeat("+") + "1",
		"not":            "select " + repeat("not ") + "a",
		"sum":            "select " + repeat("1+") + "1",
		"casts":          "select 1" + repeat("::int"),
		"nested chains":  "select " + strings.Repeat("(", 100) + "1" + strings.Repeat(strings.Repeat("+1", 1000)+")", 100),
		"types":          "select 1::" + repeat("array<") + "int" + repeat(">"),
		"dimensions":     "select 1::int" + repeat("[]"),
		"unions":         repeat("select 1 union ") + "select 1",
		"joins":          "select * from t" + repeat(" cross join t"),
		"nested joins":   "select * from t" + strings.Repeat(" join t", 2000) + strings.Repeat(" on a", 2000),
		"tables in from": "select * from t" + repeat(", t"),
	} {
		if _, err := Parse(sql, ast.Postgres); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTooManyTokens(t *testing.T) {
	if _, err := Parse(strings.Repeat("(,,,,,,,,)", maxTokens/10+1), ast.Postgres); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

const longList = 10_000

var (
	longValues = "insert into t values " + strings.Repeat("(1, 'abc', -2.5, null), ", longList-1) + "(1, 'abc', -2.5, null)"
	longIn     = "a in (" + strings.Repeat("1, ", longList-1) + "1)"
)

func TestLongLists(t *testing.T) {
	parsed, err := Parse(longValues, ast.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	if rows := parsed[0].Statement.(*ast.Insert).Source.Body.(*ast.Values).Rows; len(rows) != longList ||
		show(rows[longList-1]) != "[1, 'abc', -2.5, null]" {
		t.Errorf("got %d rows", len(rows))
	}
	if e, err := ParseExpr(longIn, ast.Postgres); err != nil || len(e.(*ast.In).List) != longList {
		t.Errorf("IN list: %v", err)
	}
	if _, err := ParseExpr(strings.Repeat("a = 1 or ", 5000)+"b", ast.Postgres); err != nil {
		t.Errorf("OR chain: %v", err)
	}
}

func BenchmarkParse(b *testing.B) {
	for name, sql := range map[string]string{
		"point": "select a, b from t where id = $1", "values": longValues, "in": "select " + longIn,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(sql, ast.Postgres); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
