from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower

if TYPE_CHECKING:
    from reviewqueue.models.tenants import Tenant


class User(AbstractUser):
    """An account. By itself it opens no tenant: a `Membership` or an `Auditor` does."""

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="one_account_a_name")]


class Auditor(models.Model):
    """May read the audit trail, never the text."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True)
    all_tenants = models.BooleanField(default=True)
    tenants: "models.ManyToManyField[Tenant, Any]" = models.ManyToManyField(
        "Tenant", related_name="auditors"
    )

    def __str__(self) -> str:
        return str(self.user)


class CacheEntry(models.Model):
    """The table of Django's database cache, where every process counts failed sign-ins.

    It is a model so that `migrate` makes it, with no `createcachetable` step to forget.
    """

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.cache_key
