package parser

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The ranks of the table "Operator Precedence" in PostgreSQL's manual.
const (
	rankOr = iota
	rankAnd
	rankNot
	rankIs
	rankCompare
	rankLike
	rankOther
	rankAdd
	rankMultiply
	rankPower
	rankCollate
	rankSign
	rankCast
	rankAtom
)

// sample is a tree with its text, and the rank of its outermost operator.
type sample struct {
	tree ast.Expr
	text string
	rank int
}

// at returns the text for a place that needs a rank, in brackets only if it is lower.
func (s sample) at(rank int) string {
	if s.rank < rank {
		return "(" + s.text + ")"
	}
	return s.text
}

var infixRanks = []struct {
	op   string
	rank int
}{
	{"or", rankOr}, {"and", rankAnd}, {"is distinct from", rankIs}, {"=", rankCompare}, {"<", rankCompare},
	{"<>", rankCompare}, {"||", rankOther}, {"->>", rankOther}, {"|", rankOther}, {"&", rankOther}, {"<<", rankOther},
	{"~", rankOther}, {"+", rankAdd}, {"-", rankAdd}, {"*", rankMultiply}, {"/", rankMultiply}, {"%", rankMultiply},
	{"^", rankPower},
}

func randomExpr(r *rand.Rand, depth int) sample {
	if depth == 0 || r.IntN(8) == 0 {
		name := string(rune('a' + r.IntN(26)))
		return sample{&ast.ColumnRef{Name: ast.Name{{Name: name}}}, name, rankAtom}
	}
	a, b := randomExpr(r, depth-1), randomExpr(r, depth-1)
	switch r.IntN(20) {
	case 0:
		return sample{&ast.Unary{Op: "not", Operand: a.tree}, "not " + a.at(rankNot), rankNot}
	case 1:
		return sample{&ast.Unary{Op: "-", Operand: a.tree}, "- " + a.at(rankSign), rankSign}
	case 2:
		return sample{&ast.Is{Operand: a.tree, Not: true}, a.at(rankIs+1) + " is not null", rankIs}
	case 3:
		return sample{&ast.Cast{Operand: a.tree, Type: types.Of(types.Int)}, a.at(rankCast) + "::int", rankCast}
	case 4:
		return sample{&ast.Like{Operand: a.tree, Pattern: b.tree}, a.at(rankOther) + " like " + b.at(rankOther), rankLike}
	case 5:
		return sample{&ast.In{Operand: a.tree, List: []ast.Expr{b.tree}}, a.at(rankOther) + " in (" + b.text + ")", rankLike}
	case 6:
		c := randomExpr(r, depth-1)
		text := a.at(rankOther) + " not between " + b.at(rankOther) + " and " + c.at(rankOther)
		return sample{&ast.Between{Operand: a.tree, Low: b.tree, High: c.tree, Not: true}, text, rankLike}
	case 7:
		tree := &ast.Case{Whens: []ast.When{{Condition: a.tree, Result: b.tree}}}
		return sample{tree, "case when " + a.text + " then " + b.text + " end", rankAtom}
	case 8:
		return sample{&ast.Collate{Operand: a.tree, Collation: ast.Name{{Name: "c"}}}, a.at(rankCollate) + " collate c", rankCollate}
	}
	infix := infixRanks[r.IntN(len(infixRanks))]
	left := infix.rank
	if left == rankIs || left == rankCompare {
		left++
	}
	text := a.at(left) + " " + infix.op + " " + b.at(infix.rank+1)
	return sample{&ast.Binary{Op: infix.op, Left: a.tree, Right: b.tree}, text, infix.rank}
}

func TestRandomExpressionsRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		want := randomExpr(r, 1+r.IntN(5))
		got, err := ParseExpr(want.text, ast.Postgres)
		if err != nil {
			t.Fatalf("%s: %v", want.text, err)
		}
		if show(got) != show(want.tree) {
			t.Fatalf("%s\n got %s\nwant %s", want.text, show(got), show(want.tree))
		}
	}
}

var seedStatements = []string{
	`with recursive c ( n ) as ( values ( 1 ) union all select n + 1 from c ) select distinct on ( a ) * except ( b ) , - a :: int [ ] x from c`,
	`select f ( distinct a order by b ) filter ( where c ) over ( partition by d rows between 1 preceding and current row ) from t qualify a`,
	`select case a when 1 then E'\n' else $$x$$ end , a [ 1 : 2 ] , r : a . b , interval '1' day , not a between 1 and 2 or a like b escape c`,
	`select 1 from a left join ( b cross join lateral ( select 1 ) s ) j on a in ( 1 ) , f ( 1 ) g lateral view explode ( m ) e as k group by rollup ( a ) having b order by 1 limit 1`,
	`select trim ( both a from b ) , substring ( a from 1 ) , transform ( a , x -> x ) , array [ 1 ] from ( describe history t ) , t version as of 1`,
	`create table t ( a struct < b : int > not null default 1 , primary key ( a ) ) using delta partitioned by ( a ) tblproperties ( a = 1 ) as table u`,
	`merge into t x using values ( 1 ) s on a = any ( b ) when matched then update set a = 1 when not matched then insert ( a ) values ( 1 )`,
	`insert into t ( a ) select 1 on conflict ( a ) do update set ( a , b ) = ( 1 , 2 ) returning * ; set a . b = c ; vacuum t retain 1 hours`,
	`alter table t add columns ( a int first ) , alter column b set default 1 ; explain update t set a = 1 from u ; show tables in s`,
	`create user if not exists u with login superuser password 'p' in role a , b ; alter role u nologin password null ; drop user if exists u , v ; show users`,
	`grant select , modify on table a . b , c to u , public ; revoke all on all tables in schema s from u ; grant usage on catalog c to u ; grant a to b`,
	`revoke a from b ; show grants u on schema s ; alter table t owner to u`,
}

// checkTotal demands a tree without holes, or an error of the user's that points into the text.
func checkTotal(t *testing.T, text string) {
	t.Helper()
	for _, dialect := range []ast.Dialect{ast.Postgres, ast.Spark} {
		parsed, err := Parse(text, dialect)
		if err != nil {
			e, ok := errors.AsType[*sqlerr.Error](err)
			if !ok || e.Code == sqlerr.InternalError || e.Position > len(text)+1 {
				t.Fatalf("%q: %#v", text, err)
			}
		}
		for _, one := range parsed {
			if tree := show(one.Statement); strings.Contains(tree, "<nil>") && !strings.Contains(text, "nil") {
				t.Fatalf("%q: %s", text, tree)
			}
		}
	}
}

func TestShuffledTokensNeverPanic(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	vocabulary := strings.Fields(strings.Join(seedStatements, " "))
	for _, seed := range seedStatements {
		if _, err := Parse(seed, ast.Postgres); err != nil {
			t.Fatalf("%s: %v", seed, err)
		}
		for range 1500 {
			tokens := strings.Fields(seed)
			for range 1 + r.IntN(2) {
				i, other := r.IntN(len(tokens)), vocabulary[r.IntN(len(vocabulary))]
				tokens[i] = []string{"", other, tokens[i] + " " + other}[r.IntN(3)]
			}
			checkTotal(t, strings.Join(tokens, " "))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range seedStatements {
		f.Add(seed)
	}
	f.Add(`select U&'\0061' uescape '\', x'1f', "a""b", 1.5e3bd /* c */`)
	f.Fuzz(checkTotal)
}
