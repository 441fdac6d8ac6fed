import datetime as dt
import unittest
from decimal import Decimal

import pyodbc
from recipe import conn


class ODBC(unittest.TestCase):
    def setUp(self):
        self.addCleanup(conn.rollback)
        self.cursor = conn.cursor()
        self.cursor.execute(
            "CREATE TABLE items (id int PRIMARY KEY, name varchar(20) NOT NULL, price numeric(8,2),"
            " fresh boolean, day date, seen timestamp without time zone, raw bytea)"
        )

    def test_rows(self):
        rows = [
            (1, "thé", Decimal("4.50"), True, dt.date(2026, 1, 2), dt.datetime(2026, 1, 2, 3, 4, 5), b"\0\xff"),
            (2, "jam", None, None, None, None, None),
        ]
        self.cursor.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        with self.assertRaises(pyodbc.IntegrityError):  # the driver undoes this statement alone
            self.cursor.execute("INSERT INTO items (id, name) VALUES (?, ?)", 1, "again")
        self.assertEqual(
            [tuple(r) for r in self.cursor.execute("SELECT * FROM items WHERE id > ? ORDER BY id", 0)], rows
        )
        self.assertEqual([column[6] for column in self.cursor.description[:3]], [False, False, True])

    def test_catalog(self):
        self.assertEqual([(r.table_name, r.table_type) for r in self.cursor.tables("items")], [("items", "TABLE")])
        self.assertEqual(
            [(r.column_name, r.type_name, r.column_size, r.nullable) for r in self.cursor.columns("items")][:3],
            [("id", "int4", 10, 0), ("name", "varchar", 20, 0), ("price", "numeric", 8, 1)],
        )
        self.assertEqual([r.column_name for r in self.cursor.primaryKeys("items")], ["id"])
