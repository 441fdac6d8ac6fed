from decimal import Decimal

from django.contrib.auth.models import Permission, User
from django.db import IntegrityError, transaction
from django.db.models import Count, Exists, F, OuterRef, Sum
from django.db.models.functions import ExtractMonth
from django.test import TestCase, TransactionTestCase

from shop.models import Customer, Order, Tag


class Queries(TestCase):
    fixtures = ["shop"]

    def test_reads(self) -> None:
        spent = Customer.objects.annotate(spent=Sum("order__total")).order_by("name").values_list("name", "spent")
        self.assertEqual(list(spent), [("Ann", Decimal("6.50")), ("Bo", None)])
        self.assertEqual(Order.objects.get(extra__gift=True, sizes__contains=[2], customer__tags__slug="new").pk, 7)
        self.assertEqual(Customer.objects.get(~Exists(Order.objects.filter(customer=OuterRef("pk")))).name, "Bo")
        self.assertEqual(Customer.objects.get(address="10.0.0.1", name__istartswith="a").referrer.name, "Bo")
        months = Order.objects.values_list(ExtractMonth("placed")).annotate(n=Count("*"))
        self.assertCountEqual(months, [(1, 1), (2, 1)])

    def test_writes(self) -> None:
        self.assertGreater(Customer.objects.create(name="Cy").pk, 6)
        upsert = {"update_conflicts": True, "unique_fields": ["name"], "update_fields": ["rank"]}
        Customer.objects.bulk_create([Customer(name="Ann", rank=2)], **upsert)
        Customer.objects.update(rank=F("rank") + 1)
        self.assertEqual(Customer.objects.select_for_update().get(pk=5).rank, 3)
        with self.assertRaises(IntegrityError), transaction.atomic():
            Order.objects.create(customer_id=5, total=-1)
        self.assertEqual(Customer.objects.get(pk=5).delete()[0], 4)

    def test_permissions(self) -> None:
        user = User.objects.create_user("ann")
        user.user_permissions.add(Permission.objects.get(codename="add_order"))
        self.assertEqual(user.get_all_permissions(), {"shop.add_order"})


class Commits(TransactionTestCase):
    reset_sequences = True

    def test_keys_are_checked_at_commit(self) -> None:
        self.assertEqual(Tag.objects.create(slug="first").pk, 1)
        with transaction.atomic():
            Order.objects.create(customer_id=9, total=1)
            Customer.objects.create(pk=9, name="Late")
        with self.assertRaises(IntegrityError), transaction.atomic():
            Order.objects.create(customer_id=10, total=1)
        self.assertEqual(Order.objects.count(), 1)
