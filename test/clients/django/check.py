import json
import shutil
import subprocess
import sys
import unittest
from pathlib import Path


def manage(*args: str, answers: str = "") -> str:
    return subprocess.check_output([sys.executable, "manage.py", *args], input=answers, text=True)


def dump(model: str, *fields: str) -> list[list[object]]:
    return [[row["pk"], *(row["fields"][f] for f in fields)] for row in json.loads(manage("dumpdata", model))]


class Django(unittest.TestCase):
    def test_life_of_a_project(self) -> None:
        models = Path("shop/models.py")
        first, second = Path("first_models.py").read_text(), models.read_text()
        models.write_text(first)
        manage("makemigrations", "shop")
        manage("migrate")
        order = "Order.objects.create(customer=Customer.objects.create(name='Old', rank='12'), total=3, note='kept')"
        manage("shell", "-c", order)

        models.write_text(second)
        self.assertIn("Rename field note", manage("makemigrations", answers="y\n"))
        manage("migrate")
        self.assertIn("No changes detected", manage("makemigrations"))
        manage("loaddata", "shop")
        self.assertEqual(dump("shop.customer", "name", "rank"), [[1, "Old", 12], [5, "Ann", 0], [6, "Bo", 0]])

        found = manage("inspectdb")
        for line in (
            "class AuthUserGroups(models.Model):",
            "id = models.BigAutoField(primary_key=True)",
            "name = models.CharField(unique=True, max_length=50, db_comment='On the label')",
            "address = models.GenericIPAddressField(blank=True, null=True)",
            "referrer = models.ForeignKey('self', models.DO_NOTHING, blank=True, null=True)",
            "customer = models.ForeignKey(ShopCustomer, models.DO_NOTHING)",
            "total = models.DecimalField(max_digits=10, decimal_places=2)",
            "unique_together = (('customer', 'total'),)",
        ):
            self.assertIn(line, found)
        self.assertIn("Found 4 test(s)", manage("test", "shop", "--noinput"))

        manage("migrate", "shop", "0001")
        models.write_text(first)
        shutil.rmtree("shop/__pycache__", ignore_errors=True)
        self.assertEqual(dump("shop.order", "customer", "note"), [[1, 1, "kept"], [7, 5, None], [8, 5, None]])
        manage("migrate", "shop", "zero")
        manage("migrate", "contenttypes", "zero")
        self.assertNotRegex(manage("inspectdb"), "class (Shop|Auth)")


unittest.main()
