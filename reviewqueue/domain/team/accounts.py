"""Accounts and auditors. An account alone opens no tenant: see `members`."""

import re
from collections.abc import Collection

from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from reviewqueue.domain import ledger, limits, validation
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.team import exposure
from reviewqueue.models import Auditor, EventType, Tenant, User


def find(username: str) -> User | None:
    """Case does not matter. On SQLite, `iexact` and the table's constraint fold only ASCII."""
    name = User.normalize_username(username)
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:  # nobody has such a name, and a database may choke on it
        return None
    alike = User.objects.filter(username__iregex=rf"\A{re.escape(name)}\Z")
    return User.objects.filter(username=name).first() or alike.first()


def create(username: str, password: str | None = None, *, superuser: bool = False) -> User:
    """Without a password, nobody can sign in to it until a reset link gives it one."""
    user = User(username=User.normalize_username(username), is_superuser=superuser)
    if password is None:
        user.set_unusable_password()
    else:
        _give_password(user, password)
    taken = Invalid("username", "A user with that username already exists.")
    if find(username):
        raise taken
    validation.save(user, taken)
    return user


def set_password(user: User, password: str) -> None:
    """This also ends the account's sessions, which are tied to the old one."""
    _give_password(user, password)
    user.save(update_fields=["password"])


def can_sign_in(user: User) -> bool:
    return user.has_usable_password() or SocialAccount.objects.filter(user=user).exists()


def add_auditor(user: User, tenants: Collection[Tenant] | None = None, *, by: Actor) -> Auditor:
    """Let them audit exactly these tenants, or all present and future ones if None."""
    with transaction.atomic():
        exposure.check(user)
        before = _audited(Auditor.objects.filter(user=user).first())
        auditor, _ = Auditor.objects.update_or_create({"all_tenants": tenants is None}, user=user)
        auditor.tenants.set(tenants or [])
        _record_audits(user, before, _audited(auditor), by)
    return auditor


def remove_auditor(user: User, *, by: Actor) -> None:
    with transaction.atomic():
        auditor = Auditor.objects.filter(user=user).first()
        if auditor is None:
            raise Invalid("", f"{user} is not an auditor.")
        _record_audits(user, _audited(auditor), set(), by)
        auditor.delete()


def _record_audits(user: User, before: set[Tenant], after: set[Tenant], by: Actor) -> None:
    for tenant in sorted(before ^ after, key=lambda tenant: tenant.pk):
        event = EventType.MEMBER_ADDED if tenant in after else EventType.MEMBER_REMOVED
        ledger.record(tenant, event, by, member=user.username, role="auditor")


def _audited(auditor: Auditor | None) -> set[Tenant]:
    if auditor is None:
        return set()
    return set(Tenant.objects.all() if auditor.all_tenants else auditor.tenants.all())


def _give_password(user: User, password: str) -> None:
    try:
        limits.text(password, limits.KILOBYTE)
    except ValueError as error:
        raise Invalid("password", str(error)) from None
    with validation.checking("password"):
        validate_password(password, user)
    user.set_password(password)
