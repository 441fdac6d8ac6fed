import unittest

import pandas as pd
import sqlalchemy as sa
from recipe import engine


class SQLAlchemy(unittest.TestCase):
    def test_reflection(self):
        items = sa.Table(
            "items",
            sa.MetaData(),
            sa.Column("id", sa.BigInteger, primary_key=True),
            sa.Column("name", sa.String(20), nullable=False, unique=True, comment="On the label"),
            sa.Column("price", sa.Numeric(8, 2), sa.CheckConstraint("price > 0", name="positive")),
            comment="For sale",
        )
        items.create(engine)
        with engine.begin() as conn:
            insert = items.insert().returning(items.c.id, sort_by_parameter_order=True)
            self.assertEqual(conn.scalars(insert, [{"name": n, "price": 1} for n in ("tea", "jam")]).all(), [1, 2])
            conn.execute(sa.text("CREATE VIEW names AS SELECT name FROM items"))
        found = sa.Table("items", sa.MetaData(), autoload_with=engine)
        self.assertEqual(
            [(c.name, str(c.type), c.nullable, c.primary_key, c.comment) for c in found.c],
            [
                ("id", "BIGINT", False, True, None),
                ("name", "VARCHAR(20)", False, False, "On the label"),
                ("price", "NUMERIC(8, 2)", True, False, None),
            ],
        )
        self.assertEqual(found.comment, "For sale")
        inspector = sa.inspect(engine)
        self.assertIn("items", inspector.get_table_names())
        self.assertEqual(inspector.get_view_names(), ["names"])
        self.assertEqual([u["column_names"] for u in inspector.get_unique_constraints("items")], [["name"]])
        self.assertEqual([c["name"] for c in inspector.get_check_constraints("items")], ["positive"])

    def test_pandas(self):
        days = pd.to_datetime(["2026-01-01 10:00", "2026-01-02 00:00"]).as_unit("us")
        frame = pd.DataFrame({"id": [1, 2], "Name": ["é", None], "x": [0.5, None], "ok": [True, False], "at": days})
        for mode in ("fail", "replace"):
            frame.to_sql("frame", engine, if_exists=mode)
        pd.testing.assert_frame_equal(
            pd.read_sql("frame", engine).sort_values("id", ignore_index=True).drop(columns="index"), frame
        )
        frame.to_sql("frame", engine, if_exists="append", method="multi")
        self.assertEqual(pd.read_sql("SELECT sum(id) AS n FROM frame", engine)["n"][0], 6)
