from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now


class Tag(models.Model):
    slug = models.SlugField(unique=True)


class Customer(models.Model):
    name = models.CharField(max_length=50, unique=True, db_comment="On the label")
    rank = models.IntegerField(default=0)
    address = models.GenericIPAddressField(null=True)
    referrer = models.ForeignKey("self", models.SET_NULL, null=True)
    tags = models.ManyToManyField(Tag)


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE)
    total = models.DecimalField(max_digits=10, decimal_places=2)
    remark = models.TextField(null=True)
    placed = models.DateTimeField(db_default=Now())
    extra = models.JSONField(default=dict)
    sizes = ArrayField(models.IntegerField(), default=list)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(total__gte=0), name="paid"),
            models.UniqueConstraint(fields=["customer", "total"], name="once"),
        ]
        indexes = [models.Index(fields=["-placed", "customer"], name="latest")]
