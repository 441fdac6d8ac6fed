//go:build interop

package interop

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
)

const checkpointOften = " TBLPROPERTIES ('delta.checkpointInterval' = '2')"

func TestEachKindOfStatement(t *testing.T) {
	for name, layout := range map[string]string{"plain": "", "partitioned": "PARTITIONED BY (s)"} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			steps := []struct{ sql, operation, rows string }{
				{"CREATE TABLE t (n INT, s STRING) " + layout + p.at("t") + checkpointOften, "CREATE TABLE", ""},
				{"INSERT INTO t VALUES (1, 'a'), (2, 'b')", "WRITE", "1|a 2|b"},
				{"INSERT INTO t BY NAME SELECT s, n + 2 AS n FROM t", "WRITE", "1|a 2|b 3|a 4|b"},
				{"UPDATE t SET s = 'c' WHERE n = 3", "UPDATE", "1|a 2|b 3|c 4|b"},
				{"DELETE FROM t WHERE n = 2", "DELETE", "1|a 3|c 4|b"},
				{`MERGE INTO t USING (VALUES (1, 'b'), (3, 'b'), (5, NULL)) v(n, s) ON t.n = v.n WHEN MATCHED THEN UPDATE SET *
					WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE`, "MERGE", "1|b 3|b 5|NULL"},
				{"INSERT INTO t VALUES (6, 'b')", "WRITE", "1|b 3|b 5|NULL 6|b"},
				{"OPTIMIZE t", "OPTIMIZE", "1|b 3|b 5|NULL 6|b"},
				{"INSERT OVERWRITE t VALUES (7, 'd')", "WRITE", "7|d"},
				{"TRUNCATE TABLE t", "TRUNCATE", ""},
				{"RESTORE TABLE t TO VERSION AS OF 4", "RESTORE", "1|a 3|c 4|b"},
				{"ALTER TABLE t ADD COLUMN x INT", "ADD COLUMNS", "1|a|NULL 3|c|NULL 4|b|NULL"},
				{"ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)", "ADD CONSTRAINT", "1|a|NULL 3|c|NULL 4|b|NULL"},
				{"UPDATE t SET x = n * 2 WHERE n > 1", "UPDATE", "1|a|NULL 3|c|6 4|b|8"},
				{"ALTER TABLE t SET TBLPROPERTIES ('team' = 'x')", "SET TBLPROPERTIES", "1|a|NULL 3|c|6 4|b|8"},
				{"CREATE OR REPLACE TABLE t" + p.at("t") + "AS SELECT 'z' AS z", "CREATE OR REPLACE TABLE AS SELECT", "z"},
			}
			var operations []string
			for _, step := range steps {
				t.Log(step.sql)
				p.exec(step.sql)
				p.holds("t", strings.Fields(step.rows)...)
				operations = append(operations, step.operation)
			}
			assert.Equal(t, operations, p.peer("history", "t", ""))
			for version, step := range steps {
				rows, err := p.rs.Do(deltars.Request{Action: "query", Path: p.path("t"), SQL: "SELECT * FROM t", Version: &version})
				require.NoError(t, err)
				assert.ElementsMatch(t, strings.Fields(step.rows), rows, "version %d", version)
			}
			p.server.Stop()
			p.dropCommits()
			p.holds("t", "z")
		})
	}
}

// column is a type with a value, as the server is given it and as peer.py prints it.
type column struct{ typ, literal, want string }

var primitives = []column{
	{"BOOLEAN", "true", "True"},
	{"TINYINT", "-128", "-128"},
	{"SMALLINT", "32767", "32767"},
	{"INT", "-2147483648", "-2147483648"},
	{"BIGINT", "9223372036854775807", "9223372036854775807"},
	{"REAL", "1.5", "1.5"},
	{"DOUBLE", "-2.25e100", "-2.25e+100"},
	{"DECIMAL(5,2)", "123.05", "123.05"},
	{"DECIMAL(18,4)", "12345678901234.5678", "12345678901234.5678"},
	{"DECIMAL(38,10)", "1234567890123456789012345678.0123456789", "1234567890123456789012345678.0123456789"},
	{"STRING", "'naïve 😀'", "naïve 😀"},
	{"VARCHAR(5)", "'abc'", "abc"},
	{"DATE", "'1969-12-31'", "1969-12-31"},
	{"TIMESTAMP", "'2024-02-29 23:30:00.123456+02'", "2024-02-29T21:30:00.123456+00:00"},
}

var others = []column{
	{"TIMESTAMP_NTZ", "'1960-01-02 03:04:05.000006'", "1960-01-02T03:04:05.000006"},
	{"DECIMAL(5,2)", "-0.05", "-0.05"},
	{"DOUBLE", "'NaN'", "nan"},
	{"REAL", "'-Infinity'", "-inf"},
	{"BINARY", `'\x00ff'`, `\x00ff`},
	{"UUID", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	{"JSON", `'{"a": 1}'`, `{"a": 1}`},
	{"TIME", "'12:34:56'", "12:34:56"},
	{"ARRAY<INT>", "ARRAY[1, NULL]", "[1,NULL]"},
	{"MAP<STRING, INT>", "map('a', 1, 'b', NULL)", "[a:1,b:NULL]"},
	{"STRUCT<a: INT, b: STRUCT<c: DATE>>", "named_struct('a', 1, 'b', named_struct('c', DATE '2020-01-02'))", "{a:1,b:{c:2020-01-02}}"},
	{"ARRAY<STRUCT<m: MAP<INT, ARRAY<STRING>>>>", "array(named_struct('m', map(1, array('x'))))", "[{m:[1:[x]]}]"},
}

func TestColumnTypes(t *testing.T) {
	for name, c := range map[string]struct {
		columns     []column
		partitioned bool
	}{"primitives": {primitives, false}, "others": {others, false}, "partitions": {primitives, true}} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			var names, definitions, literals, want []string
			for i, column := range c.columns {
				names = append(names, fmt.Sprint("c", i))
				definitions = append(definitions, names[i]+" "+column.typ)
				literals, want = append(literals, column.literal), append(want, column.want)
			}
			layout := ""
			if c.partitioned {
				layout = " PARTITIONED BY (" + strings.Join(names, ", ") + ")"
			}
			p.exec("CREATE TABLE t (id INT, "+strings.Join(definitions, ", ")+")"+layout+p.at("t")+checkpointOften,
				"INSERT INTO t VALUES (1, "+strings.Join(literals, ", ")+")")
			values, nulls := "1|"+strings.Join(want, "|"), "2"+strings.Repeat("|NULL", len(want))
			p.holds("t", values)
			p.exec("INSERT INTO t (id) VALUES (2)")
			p.server.Stop()
			p.dropCommits()
			p.holds("t", values, nulls)
			for _, name := range names {
				assert.Equal(t, []string{"2"}, p.peer("query", "t", "SELECT id FROM t WHERE "+name+" IS NULL"), name)
			}
		})
	}
}

func TestOddPartitionValues(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (id INT, s STRING) PARTITIONED BY (s)"+p.at("t")+checkpointOften, "INSERT INTO t VALUES (-1, NULL), (-2, '')")
	want := []string{"-1|NULL", "-2|NULL"} // the protocol stores an empty partition value as NULL
	for id, s := range []string{"a b", "a/b", "a=b", "100%", "%20", "a+b", "a:b", "#?&", "*[x]", "it's", `"\`, "..", "日本😀", "null", " x "} {
		literal := "'" + strings.ReplaceAll(s, "'", "''") + "'"
		p.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, %s)", id, literal))
		p.agree("SELECT id FROM t WHERE s = "+literal, fmt.Sprint(id))
		want = append(want, fmt.Sprintf("%d|%s", id, s))
	}
	p.holds("t", want...)
	p.exec("UPDATE t SET id = id")
	p.holds("t", want...)
}

// A wrong minimum or maximum would make delta-rs skip the one file that holds the row.
func TestStatistics(t *testing.T) {
	p := newPair(t)
	long := strings.Repeat("é", 50)
	p.exec("CREATE TABLE t (id BIGINT, s STRING, d DECIMAL(38,10), f DOUBLE, day DATE, ts TIMESTAMP, r STRUCT<a: INT>)"+p.at("t")+checkpointOften,
		"INSERT INTO t VALUES (1, 'a', -0.5, -1.5, '1960-01-01', '1960-01-01 00:00:00.000999', named_struct('a', 1))",
		"INSERT INTO t VALUES (2, '"+long+"😀', 12345678901234567890.0000000001, 1e300, '9999-12-31', '2024-01-01 00:00:00.123999', named_struct('a', 2))",
		"INSERT INTO t (id) VALUES (9007199254740993)")
	for condition, id := range map[string]string{
		"id = 9007199254740993": "9007199254740993", "s IS NULL": "9007199254740993", "id < 2": "1",
		"s = '" + long + "😀'": "2", "s > '" + long + "z'": "2", "s <= 'a'": "1",
		"d < 0": "1", "d >= CAST('12345678901234567890.0000000001' AS DECIMAL(38,10))": "2",
		"f < -1": "1", "f > 1e299": "2", "day < '1960-01-02'": "1", "day = '9999-12-31'": "2",
		"ts = '1960-01-01T00:00:00.000999Z'": "1", "ts > '2024-01-01T00:00:00.123998Z'": "2", "t.r.a = 2": "2",
	} {
		p.agree("SELECT id FROM t WHERE "+condition, id)
	}
	p.agree("SELECT count(*), count(s), min(id), max(id), max(s) FROM t", "3|2|1|9007199254740993|"+long+"😀")
}

func TestColumnRules(t *testing.T) {
	p := newPair(t)
	p.exec(`CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), n INT NOT NULL,
		twice INT GENERATED ALWAYS AS (n * 2), s STRING DEFAULT 'none')`+p.at("t")+
		"TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported', 'delta.checkpointInterval' = '2')",
		"INSERT INTO t (n) VALUES (1), (2)", "INSERT INTO t (n, s) VALUES (3, 'x')", "UPDATE t SET n = 4 WHERE n = 1")
	p.holds("t", "10|4|8|none", "15|2|4|none", "20|3|6|x")

	p.exec("SET spark.databricks.delta.schema.autoMerge.enabled = true", "CREATE TABLE grown"+p.at("grown")+"AS SELECT 1 AS a",
		"INSERT INTO grown BY NAME SELECT 2 AS a, 'new' AS b")
	p.holds("grown", "1|NULL", "2|new")
}

func TestClonesAndVacuum(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (n INT, s STRING) PARTITIONED BY (s)"+p.at("t"), "INSERT INTO t VALUES (1, 'a b'), (2, 'c')",
		"CREATE TABLE deep DEEP CLONE t"+p.at("deep"), "CREATE TABLE shallow SHALLOW CLONE t"+p.at("shallow"),
		"INSERT INTO shallow VALUES (3, 'c')")
	assert.ElementsMatch(t, []string{"1|a b", "2|c", "3|c"}, p.peer("query", "shallow", "SELECT * FROM t"))

	p.exec("DROP TABLE shallow", "UPDATE t SET n = n * 10",
		"SET spark.databricks.delta.retentionDurationCheck.enabled = false", "VACUUM t RETAIN 0 HOURS")
	files, err := filepath.Glob(p.path("t") + "/s=*/*.parquet")
	require.NoError(t, err)
	assert.Len(t, files, 2)
	p.holds("t", "10|a b", "20|c")
	p.holds("deep", "1|a b", "2|c")
}

func TestTransactions(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE a (n INT)"+p.at("a"), "CREATE TABLE b (n INT)"+p.at("b"),
		"BEGIN", "INSERT INTO a VALUES (1), (2), (3)", "UPDATE a SET n = 20 WHERE n = 2", "DELETE FROM a WHERE n = 3")
	p.holds("a")
	p.exec("COMMIT")
	p.holds("a", "1", "20")
	assert.Len(t, p.peer("history", "a", ""), 2)

	for _, end := range []string{"ROLLBACK", "COMMIT"} {
		p.holds("b")
		p.exec("BEGIN", "INSERT INTO b SELECT * FROM a", "ALTER TABLE b ADD COLUMN s STRING", "INSERT INTO b VALUES (5, 'x')", end)
	}
	p.holds("b", "1|NULL", "20|NULL", "5|x")

	// A transaction that writes a second table is refused, and no engine sees its first half.
	p.exec("BEGIN", "DELETE FROM a")
	_, err := p.conn.Exec(t.Context(), "DELETE FROM b")
	require.ErrorContains(t, err, "0A000")
	p.exec("COMMIT")
	p.holds("a", "1", "20")
	p.holds("b", "1|NULL", "20|NULL", "5|x")
}
