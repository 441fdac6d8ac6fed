from django.db import models


class Customer(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=20, unique=True)
    fax = models.CharField(max_length=20, null=True)
    rank = models.CharField(max_length=5, default="0")


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE)
    total = models.DecimalField(max_digits=6, decimal_places=2)
    note = models.TextField(null=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(total__gte=0), name="paid")]
