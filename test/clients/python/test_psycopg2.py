import io
import unittest

import psycopg2.errors
import psycopg2.extras
from recipe import conn
from values import COLUMNS, ROW


class Psycopg2(unittest.TestCase):
    def tearDown(self):
        conn.rollback()

    def test_types(self):
        cursor = conn.cursor()
        cursor.execute(f"CREATE TABLE t ({COLUMNS}, raw bytea)")
        psycopg2.extras.execute_values(cursor, "INSERT INTO t VALUES %s", [(*ROW, b"\0\xff")] * 2)
        self.assertEqual(cursor.rowcount, 2)
        cursor.execute("SELECT * FROM t")
        self.assertEqual([(*r[:-1], bytes(r[-1])) for r in cursor], [(*ROW, b"\0\xff")] * 2)
        self.assertEqual((cursor.description[3].precision, cursor.description[3].scale), (10, 2))

    def test_copy_cursor_and_error(self):
        cursor = conn.cursor()
        cursor.execute("CREATE TABLE t (id int NOT NULL, name text)")
        cursor.copy_from(io.StringIO("1\ta\n2\t\\N\n3\tc\n"), "t")
        with conn.cursor("c") as named:
            named.itersize = 2
            named.execute("SELECT * FROM t WHERE id IN %s ORDER BY id", ((1, 2, 3),))
            self.assertEqual(list(named), [(1, "a"), (2, None), (3, "c")])
        with self.assertRaises(psycopg2.errors.NotNullViolation):
            cursor.execute("INSERT INTO t VALUES (NULL, 'x')")
        with self.assertRaises(psycopg2.errors.InFailedSqlTransaction):
            cursor.execute("SELECT 1")
