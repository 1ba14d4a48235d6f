"""One-time links. Only a hash of each is stored, and using one deletes it."""

from datetime import timedelta
from typing import ClassVar

from django.db import models

from reviewqueue.models.accounts import User
from reviewqueue.models.choices import Role
from reviewqueue.models.tenants import Tenant


class Link(models.Model):
    URL_NAME: ClassVar[str]
    LIFETIME: ClassVar[timedelta]

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} #{self.pk}"


class SetUpLink(Link):
    """Creates the first account and tenant."""

    URL_NAME = "set_up"
    LIFETIME = timedelta(days=1)


class Invitation(Link):
    """Makes its holder a member. It names no account: they bring their own, or make one."""

    URL_NAME = "join"
    LIFETIME = timedelta(days=7)

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    label = models.CharField(max_length=100, blank=True)  # whom it was meant for
    issued_by = models.ForeignKey(User, models.CASCADE, related_name="+")


class ResetLink(Link):
    """Gives an account a new password, and takes away every other way into it."""

    URL_NAME = "reset"
    LIFETIME = timedelta(days=3)

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    # None for the operator, who may reset anyone.
    issued_by = models.ForeignKey(User, models.CASCADE, related_name="+", null=True, blank=True)
