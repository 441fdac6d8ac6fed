import unittest

import asyncpg
from recipe import connect
from values import COLUMNS, ROW


class Asyncpg(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.conn = await connect()
        self.addAsyncCleanup(self.conn.close)

    async def test_types(self):
        await self.conn.execute(f"CREATE TABLE kinds ({COLUMNS})")
        await self.conn.execute(f"INSERT INTO kinds VALUES ({', '.join(f'${i + 1}' for i in range(len(ROW)))})", *ROW)
        await self.conn.copy_records_to_table("kinds", records=[ROW])
        self.assertEqual([tuple(r) for r in await self.conn.fetch("SELECT * FROM kinds")], [ROW] * 2)

    async def test_batch_cursor_and_reset(self):
        conn = self.conn
        await conn.execute("CREATE TABLE t (id int PRIMARY KEY)")
        await conn.executemany("INSERT INTO t VALUES ($1)", [(i,) for i in range(7)])
        with self.assertRaises(asyncpg.UniqueViolationError):
            await conn.executemany("INSERT INTO t VALUES ($1)", [(8,), (1,)])
        async with conn.transaction(isolation="repeatable_read", readonly=True):
            ids = [r["id"] async for r in conn.cursor("SELECT id FROM t WHERE id > $1 ORDER BY id", 1, prefetch=2)]
        self.assertEqual(ids, [2, 3, 4, 5, 6])
        await conn.execute("SET TimeZone = 'Asia/Tokyo'")
        await conn.reset()  # what a pool does between users
        self.assertEqual(await conn.fetchval("SHOW TimeZone"), "UTC")
