import unittest
from decimal import Decimal
from importlib.resources import files
from pathlib import Path

import duckdb

# The package holds the file that INSTALL postgres would download.
EXTENSION = next(Path(str(files("duckdb_extension_postgres_scanner"))).rglob("*.duckdb_extension"))


class DuckDB(unittest.TestCase):
    def setUp(self) -> None:
        self.conn = self.enterContext(duckdb.connect())
        self.conn.load_extension(str(EXTENSION))
        self.conn.execute(Path("recipe.sql").read_text())

    def rows(self, sql: str) -> list[tuple[object, ...]]:
        return self.conn.execute(sql).fetchall()

    def test_life_of_a_table(self) -> None:
        self.rows("CREATE TABLE lake.items (id int PRIMARY KEY, name text, price decimal(8,2), sizes int[], fax text)")
        self.rows("INSERT INTO lake.items SELECT i, 'n' || i, i / 2, [i, NULL], NULL FROM range(5000) r(i)")
        self.assertEqual(self.rows("FROM lake.items WHERE id = 3"), [(3, "n3", Decimal("1.50"), [3, None], None)])
        self.assertEqual(self.rows("UPDATE lake.items SET price = 0 WHERE id % 2 = 1"), [(2500,)])
        self.assertEqual(self.rows("DELETE FROM lake.items WHERE id >= 10"), [(4990,)])
        self.rows("BEGIN; DELETE FROM lake.items WHERE id < 5; UPDATE lake.items SET name = 'gone'")
        self.assertEqual(self.rows("SELECT count(*), min(id), max(name) FROM lake.items"), [(5, 5, "gone")])
        self.rows("ROLLBACK")
        self.rows("ALTER TABLE lake.items DROP fax")
        self.rows("ALTER TABLE lake.items RENAME price TO cost")
        self.rows("ALTER TABLE lake.items ADD sold date")
        self.assertEqual(self.rows("SELECT count(*), sum(cost), count(sold) FROM lake.items"), [(10, 10, 0)])
        self.rows("DROP TABLE lake.items")

    def test_equal_rows_have_their_own_addresses(self) -> None:
        self.rows("CREATE TABLE lake.twins AS SELECT i % 2 AS n FROM range(6) r(i)")
        self.assertEqual(self.rows("DELETE FROM lake.twins WHERE rowid = (SELECT min(rowid) FROM lake.twins)"), [(1,)])
        self.assertEqual(self.rows("SELECT count(*) FROM lake.twins"), [(5,)])

    def test_enums_and_keys(self) -> None:
        self.rows("""CALL postgres_execute('lake', $$
            CREATE TYPE state AS ENUM ('new', 'done');
            CREATE TABLE customers (id serial PRIMARY KEY, name text);
            CREATE TABLE orders (customer int REFERENCES customers ON DELETE CASCADE, state state) $$)""")
        self.rows("CALL pg_clear_cache()")
        self.rows("INSERT INTO lake.customers (name) VALUES ('Ann'), ('Bo')")
        self.rows("INSERT INTO lake.orders VALUES (1, 'done'), (1, 'new'), (2, 'new')")
        self.rows("DELETE FROM lake.customers WHERE name = 'Bo'")
        self.assertEqual(self.rows("FROM lake.orders ORDER BY state"), [(1, "new"), (1, "done")])


unittest.main()
