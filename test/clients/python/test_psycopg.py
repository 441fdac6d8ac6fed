import unittest
import uuid

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Jsonb
from recipe import conn
from values import COLUMNS, ROW


class Psycopg(unittest.TestCase):
    def tearDown(self):
        conn.rollback()

    def test_types(self):
        conn.execute(f"CREATE TABLE t ({COLUMNS}, u uuid, raw bytea, j jsonb)")
        row = (*ROW, uuid.UUID(int=7), b"\0\xff")
        for mark in ("%t", "%b"):
            conn.execute(f"INSERT INTO t VALUES ({', '.join([mark] * 15)})", (*row, Jsonb({"a": [1]})))
        for binary in (False, True):
            self.assertEqual(conn.execute("SELECT * FROM t", binary=binary).fetchall(), [(*row, {"a": [1]})] * 2)

    def test_pipeline_savepoint_and_cursor(self):
        conn.execute("CREATE TABLE t (id int PRIMARY KEY)")
        conn.cursor().executemany("INSERT INTO t VALUES (%s)", [(i,) for i in range(10)])
        with self.assertRaises(psycopg.errors.UniqueViolation), conn.transaction():
            conn.execute("INSERT INTO t VALUES (10), (1)")
        with conn.cursor("c") as cursor:
            cursor.itersize = 3
            cursor.execute("SELECT id FROM t WHERE id > %s ORDER BY id", (2,))
            self.assertEqual([i for (i,) in cursor], list(range(3, 10)))

    def test_copy(self):
        conn.execute(f"CREATE TABLE t ({COLUMNS})")
        with conn.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write_row(ROW)
        self.assertEqual(conn.execute("SELECT * FROM t").fetchall(), [ROW])
        with conn.cursor().copy("COPY t (i, s) TO STDOUT") as copy:
            self.assertEqual(list(copy.rows()), [(str(ROW[1]), ROW[4])])

    def test_type_lookup(self):
        info = TypeInfo.fetch(conn, "int4")
        self.assertEqual((info.oid, info.array_oid), (23, 1007))
