"""What these tests run in a `Site`'s own Django."""

from datetime import UTC, datetime, timedelta

from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.db import connection

from reviewqueue.domain import searching
from reviewqueue.domain.audit import scrubbing
from reviewqueue.models import Heartbeat, Item, SearchEntry, Tenant, Token, User
from tests.support import build, team

AWKWARD = {"z": 70.0, "a": [70, 1e22, 2**70, None, "10115"], "\\N": "tab\t \\ \r\n 😀"}
TOTP_SECRET = "JBSWY3DPEHPK3PXP"


def fill():
    """A little of everything, in the tenant "acme". Returns a token for it."""
    tenant = build.tenant("acme", undo=300)
    Tenant.objects.update(retention=timedelta(days=4000, microseconds=1))
    ana = build.member(tenant, "ana")
    build.case(tenant, "Penicillin\t\\N 青霉素\n\\.\n", case_id="open", context={"prompt": ""})
    build.decided(build.case(tenant, case_id="approved", metadata={"k": "\\"}), reason="Fine.")
    build.conflict(tenant, AWKWARD, None)
    team.vote(ana, build.case(tenant))
    Item.objects.filter(public_id="open").update(
        leased_until=datetime(2020, 1, 1, 0, 0, 0, 999_999, UTC)
    )
    secret = get_adapter().encrypt(TOTP_SECRET)
    Authenticator.objects.create(user=ana.user, type="totp", data={"secret": secret})
    searching.catch_up()
    token = build.token([tenant], "submit", "read")
    Token.objects.create(digest="gone").delete()
    return token


def rows():
    """Every table's rows, as text that tells 70 from 70.0."""
    models = apps.get_models(include_auto_created=True)
    return {
        model._meta.label: sorted(map(repr, model._base_manager.values_list()))
        for model in models
        if model not in {SearchEntry, Heartbeat}
    }


def search(words):
    tenant = Tenant.objects.get(slug="acme")
    found = searching.matching(tenant.items.all(), tenant.pk, words)
    return [entry.item.public_id for entry in found]


def totp_secret():
    return get_adapter().decrypt(Authenticator.objects.get().data["secret"])


def next_token_id():
    return Token.objects.create(digest="next").pk


def damage_a_decided_case(slug):
    item = build.decided(build.case(Tenant.objects.get(slug=slug)))
    sql(f"UPDATE reviewqueue_case SET context = 'not JSON' WHERE item_id = {item.pk}")


def owe_a_scrub():
    scrubbing.owe()


def give_password(username):
    team.with_password(User.objects.get(username=username))


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def disconnect():
    connection.close()
