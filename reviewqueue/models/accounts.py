from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import AbstractUser
from django.db import models

if TYPE_CHECKING:
    from reviewqueue.models.tenants import Tenant


class User(AbstractUser):
    """An account. By itself it opens no tenant: a `Membership` or an `Auditor` does."""


class Auditor(models.Model):
    """May read the audit trail, never the text."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True)
    all_tenants = models.BooleanField(default=True)
    tenants: "models.ManyToManyField[Tenant, Any]" = models.ManyToManyField(
        "Tenant", related_name="auditors"
    )

    def __str__(self) -> str:
        return str(self.user)
