//go:build clients

package clients

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func (c *client) psql(commands ...string) string {
	c.t.Helper()
	args := []string{"-XAq", "-v", "ON_ERROR_STOP=1"}
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	return c.shell(args...)
}

func TestPsqlDescribes(t *testing.T) {
	c := start(t, "psql")
	c.psql("CREATE SCHEMA shop",
		"CREATE TABLE shop.items (id int PRIMARY KEY, name varchar(20) NOT NULL, price numeric(8,2) DEFAULT 1.5 CHECK (price > 0))",
		"COMMENT ON TABLE shop.items IS 'For sale'", "COMMENT ON COLUMN shop.items.name IS 'On the label'",
		"CREATE VIEW shop.cheap AS SELECT id FROM shop.items WHERE price < 2",
		"CREATE MATERIALIZED VIEW shop.prices AS SELECT price, count(*) FROM shop.items GROUP BY price", "CREATE UNIQUE INDEX ON shop.prices (price)")
	for command, patterns := range map[string][]string{
		`\l`:              {`workspace\|\w+\|UTF8\|`},
		`\dn`:             {`shop\|\w+`},
		`\dt+ shop.*`:     {`shop\|items\|table\|\w+\|permanent\|\w*\|\d+ \w+\|For sale\n\(1 row\)`},
		`\dv shop.*`:      {`shop\|cheap\|view\|\w+\n\(1 row\)`},
		`\dm shop.*`:      {`shop\|prices\|materialized view\|\w+\n\(1 row\)`},
		`\d+ shop.prices`: {`Materialized view "shop.prices"`, `count\|bigint\|`, `"prices_price_idx" UNIQUE`, `View definition:\n\s*SELECT price`},
		`\du`:             {`me\|Superuser`},
		`\d+ shop.cheap`:  {`id\|integer\|`, `View definition:\n\s*SELECT`},
		`\d+ shop.items`: {
			`id\|integer\|\|not null\|`, `name\|character varying\(20\)\|\|not null\|.*On the label`, `price\|numeric\(8,2\)\|\|\|1.5`,
			`"items_pkey" PRIMARY KEY, \w+ \(id\)`, `"items_price_check" CHECK \(.*price > 0`,
		},
	} {
		t.Run(command, func(t *testing.T) {
			sub := *c
			sub.t = t
			output := sub.psql(command)
			for _, pattern := range patterns {
				assert.Regexp(t, pattern, output)
			}
		})
	}
}

func TestPsqlCopiesAndFetches(t *testing.T) {
	c := start(t, "psql")
	const csv = "id,name\n1,\"a,\"\"b\"\"\"\n2,\n3,\"\"\n"
	c.write("in.csv", csv)
	c.psql("CREATE TABLE t (id int, name text)", `\copy t FROM in.csv CSV HEADER`, `\copy (SELECT * FROM t ORDER BY id) TO out.csv CSV HEADER`)
	assert.Equal(t, csv, c.read("out.csv"))
	assert.Equal(t, "id|name\n1|a,\"b\"\n2|-\n3|\n(3 rows)\n", c.psql(`\set FETCH_COUNT 2`, `\pset null -`, "SELECT * FROM t ORDER BY id"))
}

func TestPgbench(t *testing.T) {
	c := start(t, "pgbench")
	c.shell("-i")
	conn := c.Connect(t)
	require.Equal(t, []string{"100000"}, harness.Rows(t, conn, "SELECT count(*) FROM pgbench_accounts"))
	for _, mode := range []string{"simple", "extended", "prepared"} {
		// Without -n, each run would empty the history.
		assert.Contains(t, c.shell("-n", "-c", "2", "-t", "4", "-M", mode), "actually processed: 8/8")
	}
	total := harness.Rows(t, conn, "SELECT sum(delta) FROM pgbench_history HAVING count(*) = 24")
	require.Len(t, total, 1)
	for _, sql := range []string{"sum(abalance) FROM pgbench_accounts", "sum(tbalance) FROM pgbench_tellers", "sum(bbalance) FROM pgbench_branches"} {
		assert.Equal(t, total, harness.Rows(t, conn, "SELECT "+sql), sql)
	}
	assert.NotContains(t, c.shell("-t", "1"), "error")
}

func (c *client) registerODBC() {
	lib := filepath.Join(c.installed("PROGRAMS"), "lib")
	c.write("odbcinst.ini", "[PostgreSQL Unicode]\nDriver="+filepath.Join(lib, "psqlodbcw.so")+"\n")
	c.env = []string{"ODBCSYSINI=" + c.dir, "LD_LIBRARY_PATH=" + lib}
}

func TestPython(t *testing.T) {
	for _, name := range []string{"psycopg", "psycopg2", "asyncpg", "SQLAlchemy", "ODBC"} {
		t.Run(name, func(t *testing.T) {
			c := start(t, name)
			c.copy("python")
			c.write("recipe.py", c.recipe)
			if name == "ODBC" {
				c.registerODBC()
			}
			c.run(filepath.Join(c.installed("VENV"), "bin", "python"), "-m", "unittest", "test_"+strings.ToLower(name))
		})
	}
}

func TestJDBC(t *testing.T) {
	c := start(t, "JDBC")
	c.copy("jdbc")
	c.write("Check.java", strings.Replace(c.read("Check.java"), "Connection conn = recipe();", c.recipe, 1))
	c.run(c.program("java"), "-cp", c.classPath(), "Check.java")
}

func TestNode(t *testing.T) {
	for _, tool := range []struct{ heading, folder, export string }{
		{"node-postgres", "node", "client"}, {"knex", "knex", "knex"}, {"TypeORM", "typeorm", "options"},
	} {
		t.Run(tool.heading, func(t *testing.T) {
			c := start(t, tool.heading)
			c.copy(tool.folder)
			c.write("recipe.js", c.recipe+"\nmodule.exports = "+tool.export+";")
			c.env = []string{"NODE_PATH=" + c.installed("NODE_MODULES")}
			c.run(c.program("node"), "check.js")
		})
	}
}

func TestDbt(t *testing.T) {
	c := start(t, "dbt")
	c.copy("dbt")
	c.write("profiles.yml", c.recipe)
	c.env = []string{"DO_NOT_TRACK=1", "DBT_PROFILES_DIR=" + c.dir}
	dbt, conn := filepath.Join(c.installed("VENV"), "bin", "dbt"), c.Connect(t)

	c.run(dbt, "build")
	require.Equal(t, []string{"jam|6", "tea|9"}, harness.Rows(t, conn, "SELECT * FROM analytics.totals ORDER BY item"))

	const counts, indexes = "SELECT * FROM analytics.counts ORDER BY item", "SELECT split_part(indexdef, ' USING ', 2) FROM pg_indexes WHERE tablename = 'counts'"
	require.Equal(t, []string{"jam|1", "tea|2"}, harness.Rows(t, conn, counts))
	require.Equal(t, []string{"btree (item)"}, harness.Rows(t, conn, indexes))

	c.write("seeds/orders.csv", "id,item,amount,day\n2,jam,7,2026-01-02\n4,rye,3,2026-01-04\n5,rye,0,2026-01-05\n")
	// One column goes, one comes, and one changes its type.
	c.write("models/ledger.sql", strings.Replace(c.read("models/ledger.sql"), "*", `id, amount::numeric(8,2), upper(item) as "Item name", day`, 1))
	c.run(dbt, "build")
	assert.Equal(t, []string{"jam|7", "rye|3"}, harness.Rows(t, conn, "SELECT * FROM analytics.totals ORDER BY item"))
	assert.Equal(t, []string{"2", "4"}, harness.Rows(t, conn, "SELECT id FROM analytics.paid ORDER BY id"))
	assert.Equal(t, []string{"1|4.00|-", "2|7.00|JAM", "3|5.00|-", "4|3.00|RYE"},
		harness.Rows(t, conn, `SELECT id, amount, coalesce("Item name", '-') FROM analytics.ledger ORDER BY id`))
	assert.Equal(t, []string{"Item name", "amount", "day", "id"},
		harness.Rows(t, conn, "SELECT column_name FROM information_schema.columns WHERE table_name = 'ledger' ORDER BY 1"))
	assert.Equal(t, []string{"jam|1", "rye|2"}, harness.Rows(t, conn, counts))

	c.write("models/counts.sql", strings.NewReplacer("['item'], 'unique': true", "['n']", "count(*)", "sum(id)").Replace(c.read("models/counts.sql")))
	c.run(dbt, "run", "--select", "counts")
	assert.Equal(t, []string{"btree (n)"}, harness.Rows(t, conn, indexes))
	c.run(dbt, "run", "--select", "counts", "--full-refresh")
	assert.Equal(t, []string{"jam|2", "rye|9"}, harness.Rows(t, conn, counts))
	assert.Equal(t, []string{"counts"}, harness.Rows(t, conn, "SELECT matviewname FROM pg_matviews"))
}

func TestSuperset(t *testing.T) {
	c := start(t, "Superset")
	c.copy("python")
	harness.Exec(t, c.Connect(t), "CREATE SCHEMA shop", "CREATE TABLE shop.sales (id int PRIMARY KEY, item text, amount numeric(8,2), sold timestamptz)",
		"INSERT INTO shop.sales VALUES (1, 'tea', 4.5, '2026-01-05'), (2, 'tea', 2, '2026-01-20'), (3, 'jam', 6.25, '2026-02-01'), (4, 'jam', 1, '2025-01-01')")
	c.write("recipe.txt", c.recipe)
	c.env = []string{"SUPERSET_HOME=" + c.dir, "SUPERSET_CONFIG_PATH=" + filepath.Join(c.dir, "superset_config.py")}
	bin := filepath.Join(c.installed("VENV"), "bin")
	c.run(filepath.Join(bin, "superset"), "db", "upgrade")
	c.run(filepath.Join(bin, "python"), "-m", "unittest", "test_superset")
}
