/** @param {import("knex").Knex} knex */
exports.up = (knex) =>
  knex.schema
    .createTable("customers", (t) => {
      t.increments();
      t.string("name", 20).notNullable().unique().comment("On the label");
      t.string("rank").defaultTo("0");
      t.string("fax");
      t.uuid("token").defaultTo(knex.fn.uuid());
      t.timestamps(true, true);
    })
    .createTable("orders", (t) => {
      t.bigIncrements();
      t.integer("customer").references("customers.id").onDelete("CASCADE").onUpdate("CASCADE").index();
      t.enu("state", ["new", "sent", "done"], { useNative: true, enumName: "state" }).defaultTo("new");
      t.enu("channel", ["web", "shop"]).defaultTo("web");
      t.decimal("total", 8, 2).checkPositive();
      t.jsonb("extra").defaultTo("{}");
    });

/** @param {import("knex").Knex} knex */
exports.down = (knex) => knex.schema.dropTable("orders").dropTable("customers").raw("DROP TYPE state");
