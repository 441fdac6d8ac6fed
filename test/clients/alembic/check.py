import shutil
import unittest

import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from recipe import engine
from sqlalchemy.dialects import postgresql as pg


def schema(changed: bool) -> sa.MetaData:
    metadata = sa.MetaData()
    customers = sa.Table(
        "customers",
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(50 if changed else 20), nullable=False, unique=True, comment="On the label"),
        sa.Column("active", sa.Boolean, server_default=sa.true(), nullable=not changed),
        sa.Column("country", sa.String(2), server_default="se" if changed else "no"),
        sa.Column("token", sa.Uuid, server_default=sa.text("gen_random_uuid()")),
        sa.Column("address", pg.INET) if changed else sa.Column("fax", sa.Text),
        comment="Who buys" if changed else None,
    )
    orders = sa.Table(
        "orders",
        metadata,
        sa.Column("id", sa.BigInteger, sa.Identity(start=100, increment=10), primary_key=True),
        sa.Column(
            "customer", sa.ForeignKey("customers.id", ondelete="CASCADE" if changed else "RESTRICT", name="buyer")
        ),
        sa.Column("state", sa.Enum("new", "sent", "done", name="state"), nullable=False, server_default="new"),
        sa.Column("count", sa.BigInteger if changed else sa.SmallInteger, server_default="1"),
        sa.Column("total", sa.Numeric(10 if changed else 6, 2), sa.CheckConstraint("total >= 0", name="paid")),
        sa.Column("placed", sa.DateTime(timezone=True), server_default=sa.func.now(), index=True),
        sa.Column("extra", pg.JSONB, server_default=sa.text("'{}'::jsonb")),
        sa.Column("tags", pg.ARRAY(sa.Text)),
    )
    sa.Index("by_extra", orders.c.extra, postgresql_using="gin")
    if changed:
        sa.Index("by_name", sa.func.lower(customers.c.name))
        sa.Index("open", orders.c.customer, orders.c.placed.desc(), postgresql_where=orders.c.total > 0)
        orders.append_constraint(sa.UniqueConstraint("customer", "total", name="once"))
        sa.Table(
            "lines",
            metadata,
            sa.Column("order", sa.ForeignKey("orders.id", deferrable=True, initially="DEFERRED"), primary_key=True),
            sa.Column("position", sa.Integer, primary_key=True),
        )
    return metadata


def run(sql: str) -> list[tuple[object, ...]]:
    with engine.begin() as conn:
        return [tuple(row) for row in conn.exec_driver_sql(sql)]


class Alembic(unittest.TestCase):
    def test_life_of_a_schema(self) -> None:
        config = Config("alembic.ini", attributes={"engine": engine, "metadata": schema(changed=False)})
        command.init(config, "project")
        shutil.copy("migrations/env.py", "project")
        command.revision(config, autogenerate=True)
        command.upgrade(config, "head")
        command.check(config)
        self.assertEqual(run("INSERT INTO customers (name) VALUES ('Ann') RETURNING id, country"), [(1, "no")])
        insert = "INSERT INTO orders (customer, total) VALUES (1, 4), (1, 5) RETURNING id, state"
        self.assertEqual(run(insert), [(100, "new"), (110, "new")])
        with self.assertRaises(sa.exc.IntegrityError):
            run("DELETE FROM customers RETURNING id")

        config.attributes["metadata"] = schema(changed=True)
        command.revision(config, autogenerate=True)
        command.upgrade(config, "head")
        command.check(config)
        self.assertEqual(run("INSERT INTO customers (name) VALUES ('Bo') RETURNING country"), [("se",)])
        self.assertEqual(run("SELECT sum(total * count) FROM orders WHERE state < 'done'"), [(9,)])
        self.assertEqual(run("DELETE FROM customers WHERE name = 'Ann' RETURNING id"), [(1,)])
        self.assertEqual(run("SELECT id FROM orders"), [])

        config.attributes["metadata"] = schema(changed=False)
        command.downgrade(config, "-1")
        with engine.connect() as conn:
            context = MigrationContext.configure(conn, opts={"compare_server_default": True})
            self.assertEqual(compare_metadata(context, schema(changed=False)), [])
        self.assertEqual(run("SELECT name, fax FROM customers"), [("Bo", None)])
        command.downgrade(config, "base")
        self.assertEqual(sa.inspect(engine).get_table_names(), ["alembic_version"])


unittest.main()
