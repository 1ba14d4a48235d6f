import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session

from reviewqueue.models import Tenant
from tests.support import build
from tests.support.team import PASSWORD, errors, sign_in, signed_in_as, totp_code, with_password

ACTIVATE, SECOND_STEP = "/accounts/2fa/totp/activate/", "/accounts/2fa/authenticate/"
# Activating counts as the second step only on commit, which never comes inside a test.
AGAIN = "/accounts/2fa/reauthenticate/"


@pytest.fixture
def ana(reviewer):
    return sign_in(with_password(reviewer).username)


def activate(client):
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    key = client.get(ACTIVATE).context["form"].secret
    client.post(ACTIVATE, {"code": totp_code(key)})
    return key


@pytest.fixture
def required(tenant):
    Tenant.objects.filter(pk=tenant.pk).update(totp_required=True)


def test_a_password_is_then_not_enough(ana):
    key, client = activate(ana), sign_in("ana")
    assert list(errors(client.post(SECOND_STEP, {"code": totp_code(key, 600)}))) == ["code"]
    assert signed_in_as(client) is None
    client.post(SECOND_STEP, {"code": totp_code(key)})
    assert signed_in_as(client) == "ana"


@pytest.mark.parametrize("kind", ["app", "recovery"])
def test_a_code_works_once(ana, kind):
    code = totp_code(activate(ana))
    if kind == "recovery":
        ana.post(AGAIN, {"code": code})
        code = ana.get("/accounts/2fa/recovery-codes/").context["unused_codes"][0]
    clients = [sign_in("ana"), sign_in("ana")]
    for client in clients:
        client.post(SECOND_STEP, {"code": code})
    assert [signed_in_as(client) for client in clients] == ["ana", None]


def test_the_database_does_not_hold_the_key(ana):
    key = activate(ana)
    stored = [*Authenticator.objects.values(), *(s.get_decoded() for s in Session.objects.all())]
    assert (len(stored), key in str(stored)) == (3, False)


def test_a_changed_secret_key_is_explained(ana, settings):
    key = activate(ana)
    settings.SECRET_KEY = "another"
    response = sign_in("ana").post(SECOND_STEP, {"code": totp_code(key)})
    assert "secret key has changed" in errors(response)["code"][0]


def test_a_tenant_that_requires_it_opens_after_a_sign_in_with_a_code(ana, required):
    assert ana.get("/t/acme/").url == ACTIVATE
    key, client = activate(ana), sign_in("ana")
    client.post(SECOND_STEP, {"code": totp_code(key)})
    assert client.get("/t/acme/").status_code == 200


def test_it_is_not_required_by_the_members_other_tenants(ana, required, other_tenant):
    build.member(other_tenant, "ana")
    assert ana.get("/t/globex/").status_code == 200


def test_an_older_session_must_give_a_code_too(ana, required):
    older = sign_in("ana")
    key, detour = activate(ana), older.get("/t/acme/review/").url
    assert detour.startswith("/accounts/2fa/reauthenticate/")
    assert older.post(detour, {"code": totp_code(key)}).url == "/t/acme/review/"
    assert older.get("/t/acme/review/").status_code == 200


def test_turning_it_off_closes_the_tenant_again(ana, required):
    ana.post("/accounts/2fa/reauthenticate/", {"code": totp_code(activate(ana))})
    assert ana.get("/t/acme/").status_code == 200
    ana.post("/accounts/2fa/totp/deactivate/")
    assert ana.get("/t/acme/").url == ACTIVATE


def test_an_open_review_page_is_told_and_decides_nothing(tenant, ana, required):
    item = build.case(tenant)
    decision = {"item": item.pk, "version": item.version, "action": "approve"}
    response = ana.post("/t/acme/review/", decision, headers={"HX-Request": "true"})
    assert (response.json()["code"], build.fresh(item).status) == ("second_step", "pending")


def test_an_outsider_still_learns_nothing(required, outsider):
    assert build.signed_in(outsider).get("/t/acme/").status_code == 404


@pytest.mark.parametrize(
    "page",
    ["recovery-codes/", "recovery-codes/download/", "recovery-codes/generate/", "totp/deactivate/"],
)
def test_an_older_sessions_password_does_not_reach_the_recovery_codes(ana, page):
    older = sign_in("ana")
    ana.post(AGAIN, {"code": totp_code(activate(ana))})
    older.post("/accounts/reauthenticate/", {"password": PASSWORD})

    assert older.get(f"/accounts/2fa/{page}").url.startswith(AGAIN)
    assert ana.get(f"/accounts/2fa/{page}").status_code == 200
