const assert = require("node:assert/strict");
const { test } = require("node:test");
const { DataSource, EntitySchema, ILike, In } = require("typeorm");
const options = require("./recipe");

/** @param {boolean} changed */
const entities = (changed) => [
  new EntitySchema({
    name: "tag",
    columns: { id: { type: "uuid", primary: true, generated: "uuid" }, slug: { type: "citext", unique: true } },
  }),
  new EntitySchema({
    name: "customer",
    columns: {
      id: { type: "int", primary: true, generated: true },
      name: { type: "varchar", length: 20, unique: true, comment: "On the label" },
      active: { type: "boolean", default: !changed },
      created: { type: "timestamptz", createDate: true },
      version: { type: "int", version: true },
      [changed ? "phone" : "fax"]: { type: "text", nullable: true },
    },
    relations: {
      orders: { type: "one-to-many", target: "order", inverseSide: "customer", cascade: true },
      tags: { type: "many-to-many", target: "tag", joinTable: true, cascade: true },
    },
  }),
  new EntitySchema({
    name: "order",
    columns: {
      id: { type: "bigint", primary: true, generated: true },
      state: { type: "enum", enum: changed ? ["new", "sent", "done"] : ["new", "done"], default: "new" },
      total: { type: "numeric", precision: changed ? 10 : 6, scale: 2, default: 0 },
      extra: { type: "jsonb", default: {} },
      sizes: { type: "int", array: true, default: [] },
      ...(changed && { channel: { type: "varchar", default: "web" } }),
    },
    relations: { customer: { type: "many-to-one", target: "customer", onDelete: changed ? "CASCADE" : "RESTRICT" } },
    checks: [{ expression: "total >= 0" }],
    indices: [{ columns: changed ? ["state", "total"] : ["state"] }],
  }),
];

/**
 * Synchronizes twice, and requires that the second time has nothing to do.
 * @param {boolean} changed
 * @param {(source: DataSource) => Promise<void>} use
 */
async function synchronized(changed, use) {
  const source = await new DataSource({ ...options, entities: entities(changed), synchronize: true }).initialize();
  try {
    assert.deepEqual((await source.driver.createSchemaBuilder().log()).upQueries.map((q) => q.query), []);
    await source.synchronize();
    await use(source);
  } finally {
    await source.destroy();
  }
}

test("life of a schema", async () => {
  await synchronized(false, async ({ manager }) => {
    const orders = [{ total: 4.5, sizes: [1, 2] }, { total: 2, state: "done" }];
    const ann = await manager.save("customer", { name: "Ann", fax: "123", tags: [{ slug: "New" }], orders });
    assert.deepEqual([ann.id, ann.active, ann.version], [1, true, 1]);
    await assert.rejects(manager.delete("customer", 1), { code: "23503" });
  });
  await synchronized(true, async ({ manager }) => {
    const [[ann], count] = await manager.findAndCount("customer", {
      where: { name: ILike("a%"), tags: { slug: "NEW" } },
      relations: { orders: true },
      take: 5,
    });
    assert.deepEqual([count, ann.phone], [1, "123"]);
    assert.deepEqual(ann.orders.map((o) => `${o.state} ${o.total} ${o.channel}`).sort(), ["done 2.00 web", "new 4.50 web"]);
    await manager.upsert("customer", [{ name: "Ann", phone: "456" }, { name: "Bo" }], ["name"]);
    const undone = manager.transaction(async (inner) => {
      await inner.delete("customer", 1);
      assert.equal(await inner.count("order"), 0);
      throw new Error("undo");
    });
    await assert.rejects(undone, /undo/);
  });
  await synchronized(false, async (source) => {
    assert.equal(await source.manager.countBy("order", { state: In(["new", "done"]), customer: { fax: "456" } }), 2);
    await source.dropDatabase();
    assert.deepEqual(await source.query("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"), []);
  });
});
