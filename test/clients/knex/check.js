const assert = require("node:assert/strict");
const { test, after } = require("node:test");
const knex = require("./recipe");

after(() => knex.destroy());

test("life of a schema", async () => {
  await knex.migrate.up();
  assert.deepEqual(await knex("customers").insert([{ name: "Ann", rank: "12" }, { name: "Bo" }], "id"), [{ id: 1 }, { id: 2 }]);
  await knex("orders").insert([{ customer: 1, total: 4.5, extra: { gift: { to: "Bo" } } }, { customer: 1, total: 2, state: "done" }]);
  await assert.rejects(knex("orders").insert({ customer: 3 }), { code: "23503" });
  await assert.rejects(knex("orders").insert({ channel: "fax" }), { code: "23514" });
  const before = await knex("customers").columnInfo();
  assert.deepEqual(before.rank, { type: "character varying", maxLength: 255, nullable: true, defaultValue: "'0'::character varying" });
  assert.equal(before.id.defaultValue, "nextval('customers_id_seq'::regclass)");

  assert.deepEqual(await knex.migrate.latest(), [2, ["2_alter.js"]]);
  assert.deepEqual((await knex.migrate.latest())[1], []);
  assert.equal(await knex.schema.hasColumn("customers", "fax"), false);
  await knex("customers").insert({ name: "Bo", referrer: 1 }).onConflict("name").merge();
  const spent = knex("customers as c").leftJoin("sales", "customer", "c.id").select("name", "rank").sum("amount").groupBy("c.id").orderBy("name");
  assert.deepEqual(await spent, [{ name: "Ann", rank: 12, sum: "6.50" }, { name: "Bo", rank: 0, sum: null }]);
  assert.deepEqual(await knex("sales").orderBy("state", "desc").pluck("state"), ["done", "new"]);
  assert.deepEqual(await knex("sales").whereJsonPath("extra", "$.gift.to", "=", "Bo").pluck("id"), ["1"]);
  const undone = knex.transaction(async (trx) => {
    await trx("customers").where({ id: 1 }).del();
    assert.deepEqual(await trx("sales"), []);
    assert.deepEqual(await trx("customers").forUpdate().pluck("referrer"), [null]);
    throw new Error("undo");
  });
  await assert.rejects(undone, /undo/);
  await knex("customers").where({ id: 2 }).update({ referrer: null });
  await knex("customers").where({ id: 1 }).update({ id: 9 });

  await knex.migrate.rollback();
  assert.deepEqual(await knex("customers").columnInfo(), before);
  assert.deepEqual(await knex("orders").orderBy("id").select("customer", "total"), [{ customer: 9, total: "4.50" }, { customer: 9, total: "2.00" }]);
  await knex("orders").truncate();
  assert.deepEqual(await knex("orders").insert({ customer: 2 }, "id"), [{ id: "1" }]);
  await knex.migrate.rollback();
  assert.equal(await knex.schema.hasTable("customers"), false);
});
