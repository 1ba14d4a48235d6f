import re

import pytest
from django.test import Client
from django.utils import timezone

from reviewqueue.domain.team import tokens
from reviewqueue.models import Token
from tests.support import build
from tests.support.team import errors, events

PAGE = "/t/acme/settings/tokens/"
TYPED = {"name": "refund bot", "scopes": ["submit"]}


def tenants_opened_by(secret):
    response = Client().get("/api/v1/tenants", headers={"Authorization": f"Bearer {secret}"})
    return {each["tenant_id"] for each in response.json().get("items", [])}


def revoke(client, secret):
    return client.post(f"{PAGE}{tokens.find(secret).pk}/revoke/")


def test_a_token_is_shown_once_and_only_its_hash_is_kept(tenant, other_tenant, mia):
    (secret,) = set(re.findall(r"rq_[\w-]+", mia.post(PAGE, TYPED).text))
    assert tenants_opened_by(secret) == {"acme"}
    assert secret not in f"{mia.get(PAGE).text}{Token.objects.values().get()}{mia.session.items()}"
    detail = {"token": Token.objects.get().pk, **TYPED}
    assert events(tenant) == [("token_created", "mia", detail)]


@pytest.mark.parametrize(("scope", "warned"), [("read", False), ("decide", True)])
def test_submit_with_decide_is_warned_of(mia, scope, warned):
    page = mia.post(PAGE, TYPED | {"scopes": ["submit", scope]}).text
    assert (tokens.OWN_WORK_WARNING in page) == warned


def test_the_list_shows_the_last_use(tenant, mia):
    secret = build.token([tenant])
    assert "never used" in mia.get(PAGE).text
    tenants_opened_by(secret)
    assert "never used" not in mia.get(PAGE).text


def test_a_token_stops_at_its_expiry(mia):
    secret = re.search(r"rq_[\w-]+", mia.post(PAGE, TYPED | {"expires": "90d"}).text)[0]
    assert (Token.objects.get().expires_at - timezone.now()).days == 89
    Token.objects.update(expires_at=timezone.now())
    assert tenants_opened_by(secret) == set()


def test_revoking_stops_it_and_is_recorded_once(tenant, mia):
    secret = build.token([tenant])
    revoke(mia, secret)
    revoke(mia, secret)
    assert tokens.authenticate(secret) is None
    assert [event[:2] for event in events(tenant)[1:]] == [("token_revoked", "mia")]


def test_revoking_a_shared_token_spares_the_other_tenant(tenant, other_tenant, mia):
    secret = build.token([tenant, other_tenant])
    page = mia.get(PAGE).text
    assert ("shared with other tenants" in page, "globex" in page.lower()) == (True, False)
    revoke(mia, secret)
    assert tenants_opened_by(secret) == {"globex"}
    assert [event[0] for event in events(other_tenant)] == ["token_created"]


def test_a_token_for_every_tenant_is_the_operators_to_revoke(other_tenant, mia):
    secret = build.token(None)
    assert revoke(mia, secret).status_code == 403
    assert tenants_opened_by(secret) == {"acme", "globex"}


def test_another_tenants_token_is_out_of_reach(other_tenant, mia):
    secret = build.token([other_tenant], name="theirs")
    assert ("theirs" in mia.get(PAGE).text, revoke(mia, secret).status_code) == (False, 404)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", " "),
        ("name", "n" * 201),
        ("name", "a\nb"),
        ("scopes", []),
        ("scopes", ["admin"]),
        ("expires", "0"),
        ("expires", "tomorrow"),
        ("expires", "9999999999d"),
    ],
)
def test_a_wrong_value_makes_no_token(mia, field, value):
    assert list(errors(mia.post(PAGE, TYPED | {field: value}))) == [field]
    assert not Token.objects.exists()
