package parser

import (
	"slices"
	"testing"

	"deltad/internal/sql/ast"
)

func TestWrites(t *testing.T) {
	checkStatements(t, ast.Postgres, `
		insert into table t (a, value) values (1, default) returning *, a b ==> Insert{Table:{Name:t} Columns:[a, value] Source:Values{Rows:[[1, Default{}]]} Returning:[Star{}, a as b]}
		insert overwrite t partition (p = "x", q) (select 1) ==> Insert{Table:{Name:t} Overwrite Partition:[{Column:p Value:'x'}, {Column:q}] Source:Select{Items:[1]}}
		insert with schema evolution into t by name select 1 ==> Insert{Table:{Name:t} SchemaEvolution ByName Source:Select{Items:[1]}}
		insert into t replace where a = b values (1) ==> Insert{Table:{Name:t} ReplaceWhere:(a = b) Source:Values{Rows:[[1]]}}
		insert into t default values on conflict do nothing ==> Insert{Table:{Name:t} OnConflict:{}}
		insert into t as x overriding system value table u on conflict (a) do update set b = 1 where c ==> Insert{Table:{Name:t Alias:{Name:x}} Source:Select{Items:[Star{}] From:u} OverridingSystem OnConflict:{Columns:[a] Set:[{Target:b Value:1}] Where:c}}
		with c as (select 1) delete from only t x using c where a ==> Delete{With:{Tables:[{Name:c Query:Select{Items:[1]}}]} Table:{Name:t Alias:{Name:x}} Using:c Where:a}
		update t set s.a=-1, (b, c) = (2, default) from u, v ==> Update{Table:{Name:t} Set:[{Target:s.a Value:-1}, {Target:b Value:2}, {Target:c Value:Default{}}] From:(u cross v)}
		truncate a, b restart identity ==> Truncate{Tables:[a, b] RestartIdentity}
		merge into t using s on a when matched and b then delete when matched then update set * when not matched then insert * except (c) ==> Merge{Table:{Name:t} Source:s On:a Clauses:[{Condition:b Action:2}, {Action:1 Star:Star{}}, {Match:1 Action:3 Star:Star{Except:[c]}}]}
		merge into t using s join u on x on a when not matched by target then insert (t.a) values (1) when not matched by source then do nothing ==> Merge{Table:{Name:t} Source:(s inner u On:x) On:a Clauses:[{Match:1 Action:3 Columns:[t.a] Values:[1]}, {Match:2}]}
		optimize '/p' where a zorder by b, c ==> Optimize{Table:delta./p Where:a ZOrder:[b, c]}
		vacuum t retain 0.5 hours dry run ==> Vacuum{Table:t RetainHours:0.5 DryRun}
		vacuum (verbose, analyze) ==> Vacuum{}
		restore t timestamp as of '2024' ==> Restore{Table:t AsOf:{Timestamp:'2024'}}
		explain (analyze, costs off) select 1 ==> Explain{ExplainOptions:{Analyze Timing Summary} Statement:Select{Items:[1]}}`)
}

func TestDefinitions(t *testing.T) {
	checkStatements(t, ast.Postgres, `
		create external table if not exists default.t (order int) location "/p" tblproperties (delta.appendOnly = TRUE, "a" "b", 'n' = -1) comment "c" partitioned by (order, day date) using DELTA ==> CreateTable{Name:default.t IfNotExists Columns:[{Name:order Type:int}, {Name:day Type:date}] Using:'delta' Comment:'c' PartitionBy:[order, day] Location:'/p' Properties:[{Key:'delta.appendOnly' Value:'true'}, {Key:'a' Value:'b'}, {Key:'n' Value:'-1'}]}
		create table t (a int default 0 not null comment 'x', b int generated always as (a) stored, c serial) ==> CreateTable{Name:t Columns:[{Name:a Type:int NotNull Comment:'x' Default:0 Text:'0'}, {Name:b Type:int Generated:a Text:'a'}, {Name:c Type:int NotNull Identity:{Serial}}]}
		create table t (a long generated always as identity (start with -5 increment 2 no cycle)) ==> CreateTable{Name:t Columns:[{Name:a Type:bigint Identity:{Always SequenceOptions:{Start:-5 Step:2 Cycle:false}}}]}
		create table t (a int constraint p check (a > 0) references u on delete cascade, primary key (a) not enforced rely) ==> CreateTable{Name:t Columns:[{Name:a Type:int}] Constraints:[{Name:p Check:(a > 0) Text:'a > 0' Columns:[a]}, {Kind:3 Columns:[a] References:u OnDelete:CASCADE}, {Kind:1 Columns:[a] NotEnforced}]}
		create local temp table t (a, b) with (fillfactor=100) on commit drop as select 1, 2 with no data ==> CreateTable{Name:t Temporary OnCommit:2 ColumnNames:[a, b] Storage:[{Key:'fillfactor' Value:'100'}] As:Select{Items:[1, 2]} NoData Postgres}
		replace table t options (path '/p') cluster by (a) select 1 ==> CreateTable{Name:t OrReplace MustExist ClusterBy:[a] Location:'/p' As:Select{Items:[1]}}
		create or replace table t shallow clone u version as of 1 location '/p' ==> CreateTable{Name:t OrReplace Location:'/p' Clone:{Source:{Name:u AsOf:{Version:1}} Shallow}}
		create table t like u ==> CreateTable{Name:t Like:u}
		create or replace temp view v (a comment 'x') comment 'y' as  SELECT  (1) -- note ==> CreateView{Name:v OrReplace Temporary Columns:[{Name:a Comment:'x'}] Comment:'y' Query:Select{Items:[1]} Text:'SELECT  (1)'}
		create database if not exists d comment 'x' ==> CreateNamespace{Kind:catalog Name:d IfNotExists Comment:'x' Database}
		drop schema if exists a, b cascade ==> Drop{Kind:schema Names:[a, b] IfExists Cascade}
		comment on column t.a is null ==> Comment{Kind:column Name:t.a}
		alter view if exists v rename to w ==> Rename{Kind:view Name:v To:w IfExists}
		alter table t add columns (s.a int first, b int after a) ==> AlterTable{Table:t Actions:[AddColumn{Parent:s Column:{Name:a Type:int} Placement:{First}}, AddColumn{Column:{Name:b Type:int} Placement:{After:a}}]}
		alter table t add if not exists a int, b int unique, drop column c, d ==> AlterTable{Table:t Actions:[AddColumn{Column:{Name:a Type:int} IfNotExists}, AddColumn{Column:{Name:b Type:int} IfNotExists Constraints:[{Kind:2 Columns:[b]}]}, DropColumn{Column:c}, DropColumn{Column:d}]}
		alter table t alter a type bigint, alter column b drop not null, c set default 1 ==> AlterTable{Table:t Actions:[AlterColumn{Column:a Type:bigint}, AlterColumn{Column:b NotNull:false}, AlterColumn{Column:c SetDefault:1 DefaultText:'1'}]}
		alter table t change column a b string comment 'x' ==> AlterTable{Table:t Actions:[AlterColumn{Column:a Type:string Comment:'x'}, RenameColumn{Column:a To:b}]}
		alter table t change comment comment varchar(3) first ==> AlterTable{Table:t Actions:[AlterColumn{Column:comment Type:varchar(3) Placement:{First}}]}
		alter table t add constraint c check (a) not valid, drop constraint if exists d, rename a to b ==> AlterTable{Table:t Actions:[AddConstraint{Constraint:{Name:c Check:a Text:'a' NotValid}}, DropConstraint{Name:d IfExists}, RenameColumn{Column:a To:b}]}
		alter table t unset tblproperties if exists (a.B, 'c') ==> AlterTable{Table:t Actions:[UnsetProperties{Keys:['a.B', 'c'] IfExists}]}`)
	checkStatements(t, ast.Spark, `
		create database Db ==> CreateNamespace{Kind:schema Name:Db}
		describe database extended Db ==> Describe{Kind:schema Name:Db Extended}
		create table T (From float comment "it\'s") ==> CreateTable{Name:T Columns:[{Name:From Type:float Comment:'it's'}]}`)
}

func TestSessionAndReports(t *testing.T) {
	checkStatements(t, ast.Postgres, `
		use schema default ==> Use{Kind:schema Name:default}
		use database d ==> Use{Kind:schema Name:d}
		use catalog 'c' ==> Use{Kind:catalog Name:c}
		use catalog ==> Use{Kind:schema Name:catalog}
		set local Search_Path to Ab, "$user", 'c' ==> Set{Name:'search_path' Values:['ab', '$user', 'c'] Local}
		set extra_float_digits=-3 ==> Set{Name:'extra_float_digits' Values:['-3']}
		set session a to default ==> Set{Name:'a'}
		set spark.sql.session.timeZone = America/New_York; ==> Set{Name:'spark.sql.session.timeZone' Values:['America/New_York']}
		set spark.a=128m, B ==> Set{Name:'spark.a' Values:['128m, B']}
		set spark.a-b=/tmp ==> Set{Name:'spark.a-b' Values:['/tmp']}
		set deltad.dialect = 'spark' ==> Set{Name:'deltad.dialect' Values:['spark']}
		set time zone interval '-08:30' hour to minute ==> Set{Name:'timezone' Values:['-8.5']}
		set spark.a ==> ShowSetting{Name:'spark.a'}
		reset all ==> Set{Reset}
		show transaction isolation level ==> ShowSetting{Name:'transaction_isolation'}
		begin work isolation level repeatable read, read only ==> Begin{Modes:{Isolation:3 ReadOnly:true}}
		set session characteristics as transaction read write ==> SetTransaction{Modes:{ReadOnly:false} Session}
		end and chain ==> Commit{Chain}
		rollback to savepoint p ==> RollbackTo{Name:p}
		release savepoint ==> Release{Name:savepoint}
		show databases in c like "a*" ==> ShowObjects{Kind:schema In:c Like:'a*'}
		show columns in t in s ==> ShowColumns{Table:s.t}
		show tblproperties t (delta.appendOnly) ==> ShowProperties{Table:t Key:'delta.appendOnly'}
		desc history ==> Describe{Name:history}
		describe table extended t a ==> Describe{Name:t Column:a Extended}
		describe detail '/p' ==> DescribeDetail{Table:delta./p}
		describe query select 1 ==> DescribeQuery{Query:Select{Items:[1]}}`)
}

func TestSplitting(t *testing.T) {
	const text = "; select ';', $2 -- ;\n;;\n /* ; */ commit "
	parsed, err := Parse(text, ast.Postgres)
	if err != nil || len(parsed) != 2 {
		t.Fatalf("got %v, %v", parsed, err)
	}
	if got := []string{parsed[0].Text, parsed[1].Text}; !slices.Equal(got, []string{"select ';', $2", "commit"}) {
		t.Errorf("texts are %q", got)
	}
	if parsed[0].Params != 2 || parsed[1].Params != 0 {
		t.Errorf("parameter counts are %d and %d", parsed[0].Params, parsed[1].Params)
	}
	if parsed, err := Parse(" -- nothing\n;", ast.Postgres); err != nil || len(parsed) != 0 {
		t.Errorf("got %v, %v", parsed, err)
	}
}

func TestPositions(t *testing.T) {
	const text = "commit; select a + (b || c) union select 2"
	parsed, err := Parse(text, ast.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	union := parsed[1].Statement.(*ast.Query).Body.(*ast.SetOp)
	sum := union.Left.(*ast.Select).Items[0].Expr.(*ast.Binary)
	for want, pos := range map[string]int{
		"union": union.Position(), "+": sum.Position(), "a +": sum.Left.Position(), "||": sum.Right.Position(),
	} {
		if got := text[pos-1:][:len(want)]; got != want {
			t.Errorf("the position of %q points at %q", want, got)
		}
	}
}
