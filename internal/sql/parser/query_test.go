package parser

import (
	"testing"

	"deltad/internal/sql/ast"
)

func TestJoins(t *testing.T) {
	checkFrom(t, ast.Postgres, `
		a, b join c on x, d ==> ((a cross (b inner c On:x)) cross d)
		a join b on x left outer join c on y full join d using (k) ==> (((a inner b On:x) left c On:y) full d Using:[k])
		a cross join b right join c on x ==> ((a cross b) right c On:x)
		a left join b join c on x on y ==> (a left (b inner c On:x) On:y)
		a join b join c join d on x on y on z join e on w ==> ((a inner (b inner (c inner d On:x) On:y) On:z) inner e On:w)
		a left join b cross join c on x ==> (a left (b cross c) On:x)
		a join b join c on x ==> ((a cross b) inner c On:x)
		a natural left join b natural join c ==> ((a left b Natural) inner c Natural)
		a left join (b join c on x) on y ==> (a left (b inner c On:x) On:y)
		((a join b on x)) j(k) ==> (a inner b On:x Alias:{Name:j Columns:[k]})
		((select 1) s join b on x) ==> (DerivedTable{Query:Select{Items:[1]} Alias:{Name:s}} inner b On:x)
		a left semi join b on x anti join c on y ==> ((a semi b On:x) anti c On:y)
		a join b on left(x, 1) = y left join c on z ==> ((a inner b On:(left(x, 1) = y)) left c On:z)
		a lateral view explode(m) e as k, v ==> (a cross TableFunction{Call:explode(m) Alias:{Name:e Columns:[k, v]}})
		a lateral view outer explode(m) as k ==> (a left TableFunction{Call:explode(m) Alias:{Name:explode Columns:[k]}} On:true)`)
}

func TestTables(t *testing.T) {
	checkFrom(t, ast.Postgres, `
		only C.default.T ==> c.default.t
		delta.´/A b´ ==> delta./A b
		t version ==> TableName{Name:t Alias:{Name:version}}
		t version as of 1 x ==> TableName{Name:t AsOf:{Version:1} Alias:{Name:x}}
		t for system_version as of $1 ==> TableName{Name:t AsOf:{Version:$1}}
		t timestamp as of now() - interval 1 day as x ==> TableName{Name:t AsOf:{Timestamp:(now() - '1 day'::interval)} Alias:{Name:x}}
		t timestamp as of "2024-01-01" ==> TableName{Name:t AsOf:{Timestamp:'2024-01-01'}}
		t@v3 ==> TableName{Name:t AsOf:{Version:3}}
		t@20190102030405006 ==> TableName{Name:t AsOf:{Timestamp:'2019-01-02 03:04:05.006'}}
		RANGE(3) ==> TableFunction{Call:range(3)}
		lateral unnest(a) with ordinality as u(x, n) ==> TableFunction{Call:unnest(a) Ordinality Alias:{Name:u Columns:[x, n]}}
		lateral (select 1) ==> DerivedTable{Query:Select{Items:[1]} Lateral}
		values (1, 2), (3, 4) as t(a, b) ==> DerivedTable{Query:Values{Rows:[[1, 2], [3, 4]]} Alias:{Name:t Columns:[a, b]}}
		values 1, 2 ==> DerivedTable{Query:Values{Rows:[[1], [2]]} Alias:{Columns:[col1]}}
		(describe history t limit 1) h ==> ReportTable{Report:DescribeHistory{Table:t Limit:1} Alias:{Name:h}}`)
}

func TestQueries(t *testing.T) {
	checkStatements(t, ast.Postgres, `
		select /*+ BROADCAST(t) */ 1 a, 2 as from, 3 "B", 4 day, 5 minus ==> Select{Items:[1 as a, 2 as from, 3 as B, 4 as day, 5 as minus]}
		select from t ==> Select{From:t}
		select 1 where a having b ==> Select{Items:[1] Where:a Having:b}
		select distinct on (a) * except (b.c), t.* from t ==> Select{Distinct DistinctOn:[a] Items:[Star{Except:[b.c]}, Star{Qualifier:t}] From:t}
		select a from t qualify b window w as (order by c) ==> Select{Items:[a] From:t Windows:[{Name:w Window:{OrderBy:[{Expr:c}]}}] Qualify:b}
		select a group by all order by 1 ==> Query{Body:Select{Items:[a] GroupByAll} OrderBy:[{Expr:1}]}
		select a group by a, b with rollup ==> Select{Items:[a] GroupBy:[{Kind:1 Items:[{Exprs:[a]}, {Exprs:[b]}]}]}
		select a group by (a) + 1, grouping sets ((a, b), (), cube (c)) ==> Select{Items:[a] GroupBy:[{Exprs:[(a + 1)]}, {Kind:3 Items:[{Exprs:[a, b]}, {}, {Kind:2 Items:[{Exprs:[c]}]}]}]}
		select 1 offset 2 rows limit $1 for update of t ==> Query{Body:Select{Items:[1]} Limit:$1 Offset:2 Locking:[{Strength:3 Of:[t]}]}
		select 1 limit all ==> Select{Items:[1]}
		select 1 order by a using > fetch first row with ties ==> Query{Body:Select{Items:[1]} OrderBy:[{Expr:a Desc}] Limit:1 WithTies}
		table t ==> Select{Items:[Star{}] From:t}
		values (1, default) order by 1 ==> Query{Body:Values{Rows:[[1, Default{}]]} OrderBy:[{Expr:1}]}
		values 1 union values 2 intersect all values 3 intersect values 4 except values 5 ==> ((Values{Rows:[[1]]} union ((Values{Rows:[[2]]} intersect all Values{Rows:[[3]]}) intersect Values{Rows:[[4]]})) except Values{Rows:[[5]]})
		(select 1 union all select 2) intersect select 3 ==> ((Select{Items:[1]} union all Select{Items:[2]}) intersect Select{Items:[3]})
		select a from t minus (select 2 minus select 3) ==> (Select{Items:[a] From:t} except (Select{Items:[2]} except Select{Items:[3]}))
		select 1 union distinct (select 2 limit 1) order by 1 limit 3 ==> Query{Body:(Select{Items:[1]} union Query{Body:Select{Items:[2]} Limit:1}) OrderBy:[{Expr:1}] Limit:3}
		((select a order by b)) limit 1 ==> Query{Body:Select{Items:[a]} OrderBy:[{Expr:b}] Limit:1}
		(select a limit 2) order by a ==> Query{Body:Query{Body:Select{Items:[a]} Limit:2} OrderBy:[{Expr:a}]}
		with recursive c(n) as not materialized (select 1), d as (table c) select 2 union select 3 ==> Query{With:{Recursive Tables:[{Name:c Columns:[n] Query:Select{Items:[1]}}, {Name:d Query:Select{Items:[Star{}] From:c}}]} Body:(Select{Items:[2]} union Select{Items:[3]})}
		(with c as (select 1) select 2) union select 3 ==> (Query{With:{Tables:[{Name:c Query:Select{Items:[1]}}]} Body:Select{Items:[2]}} union Select{Items:[3]})`)
}
