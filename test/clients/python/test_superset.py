import unittest
from pathlib import Path

from superset.app import create_app


class Superset(unittest.TestCase):
    def call(self, method, path, body=None):
        response = self.client.open("/api/v1/" + path, method=method, json=body, headers=self.headers)
        self.assertLess(response.status_code, 300, response.text)
        return response.json

    def setUp(self):
        app = create_app()
        with app.app_context():
            app.appbuilder.add_permissions(update_perms=True)
            security = app.appbuilder.sm
            security.sync_role_definitions()
            security.add_user("admin", "Test", "Admin", "admin@example.org", security.find_role("Admin"), "admin")
        self.client, self.headers = app.test_client(), {}
        login = self.call("POST", "security/login", {"username": "admin", "password": "admin", "provider": "db"})
        self.headers = {"Authorization": "Bearer " + login["access_token"]}

    def test_chart(self):
        source = {"database_name": "deltad", "sqlalchemy_uri": Path("recipe.txt").read_text()}
        self.call("POST", "database/test_connection/", source)
        database = self.call("POST", "database/", source)["id"]
        self.assertIn("shop", self.call("GET", f"database/{database}/schemas/")["result"])
        tables = self.call("GET", f"database/{database}/tables/?q=(schema_name:shop)")["result"]
        self.assertEqual([t["value"] for t in tables], ["sales"])

        dataset = self.call("POST", "dataset/", {"database": database, "schema": "shop", "table_name": "sales"})["id"]
        columns = self.call("GET", f"dataset/{dataset}")["result"]["columns"]
        self.assertEqual(
            {c["column_name"]: c["type"] for c in columns},
            {"id": "INTEGER", "item": "TEXT", "amount": "NUMERIC(8, 2)", "sold": "TIMESTAMP WITH TIME ZONE"},
        )

        total = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "amount"}, "label": "total"}
        month = {"columnType": "BASE_AXIS", "sqlExpression": "sold", "label": "sold", "timeGrain": "P1M"}
        query = {
            "columns": [month, "item"],
            "metrics": [total],
            "filters": [{"col": "sold", "op": "TEMPORAL_RANGE", "val": "2026-01-01 : 2027-01-01"}],
            "orderby": [[total, False]],
        }
        chart = self.call("POST", "chart/data", {"datasource": {"id": dataset, "type": "table"}, "queries": [query]})
        self.assertEqual(
            [(r["sold"], r["item"], float(r["total"])) for r in chart["result"][0]["data"]],
            [(1767225600000, "tea", 6.5), (1769904000000, "jam", 6.25)],
        )
