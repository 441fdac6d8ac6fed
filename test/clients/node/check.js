const assert = require("node:assert/strict");
const { test, before, after } = require("node:test");
const client = require("./recipe");

before(() => client.connect());
after(() => client.end());

test("values come back as they went in", async () => {
  await client.query("CREATE TABLE t (i int PRIMARY KEY, n numeric(8,2), s text, b boolean, at timestamptz, raw bytea, a text[], j jsonb)");
  const row = { i: 1, n: "4.50", s: "é'😀", b: true, at: new Date(1e12 + 7), raw: Buffer.from([0, 255]), a: ["a,b", null], j: { k: [1] } };
  const inserted = await client.query("INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING i", Object.values(row));
  assert.deepEqual([inserted.command, inserted.rowCount, inserted.rows], ["INSERT", 1, [{ i: 1 }]]);
  const named = { name: "find", text: "SELECT * FROM t WHERE i = ANY($1)" };
  assert.deepEqual((await client.query(named, [[1, 2]])).rows, [row]);
  assert.deepEqual((await client.query({ ...named, values: [[2]] })).rows, []);
});

test("a string of statements is one transaction", async () => {
  await client.query("CREATE TABLE u (i int PRIMARY KEY)");
  await assert.rejects(client.query("INSERT INTO u VALUES (1); INSERT INTO u VALUES (1)"), { code: "23505" });
  assert.deepEqual((await client.query("SELECT count(*) FROM u")).rows, [{ count: "0" }]);
});
