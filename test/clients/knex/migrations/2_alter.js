/** @param {import("knex").Knex} knex */
exports.up = (knex) =>
  knex.schema
    .alterTable("customers", (t) => {
      t.integer("rank").notNullable().defaultTo(1).alter();
      t.dropColumn("fax");
      t.integer("referrer").references("customers.id").onDelete("SET NULL");
    })
    .alterTable("orders", (t) => t.renameColumn("total", "amount"))
    .renameTable("orders", "sales");

/** @param {import("knex").Knex} knex */
exports.down = (knex) =>
  knex.schema
    .renameTable("sales", "orders")
    .alterTable("orders", (t) => t.renameColumn("amount", "total"))
    .alterTable("customers", (t) => {
      t.dropForeign("referrer");
      t.dropColumn("referrer");
      t.string("fax");
      t.string("rank").defaultTo("0").alter();
    });
