import pytest
from django.urls import reverse

from reviewqueue.domain import routing
from reviewqueue.models import Auditor, LedgerEntry, Tenant, User
from tests.accounts.test_second_step import ACTIVATE, activate
from tests.admin.pages import MODELS, body, listed, page_of, url
from tests.support import build
from tests.support.team import sign_in, totp_code, with_password

SECRET = "penicillin"


@pytest.fixture
def pages(tenant, reviewer):
    """Every page of the admin, over a history with a secret wherever one can be."""
    case = build.case(
        tenant,
        f"text {SECRET}",
        context={"prompt": SECRET},
        metadata={SECRET: SECRET},
        safety_event={"hook_id": "stream", "detail": SECRET},
    )
    line = build.conflict(
        tenant, f"old {SECRET}", f"new {SECRET}", agent_id=SECRET, subject=SECRET, predicate=SECRET
    )
    routing.comment(case, f"comment {SECRET}", by=reviewer)
    routing.assign(case, None, by=reviewer, note=f"note {SECRET}")
    build.decided(case, "reject", reason=f"reason {SECRET}", metadata={"why": SECRET})
    build.decided(line, "challenger")
    return [
        reverse("admin:index"),
        page_of(case),
        page_of(line),
        *(url(name) for name in MODELS),
        *(f"{url(name, 'export')}?format={each}" for name in MODELS for each in ("csv", "jsonl")),
        *(
            url("events" if entry.is_event else "decisions", "change", entry.pk)
            for entry in tenant.ledger.all()
        ),
    ]


@pytest.fixture
def superuser(db):
    return User.objects.create(username="root", is_superuser=True)


@pytest.fixture
def limited(other_tenant):
    """An auditor of the other tenant alone."""
    auditor = Auditor.objects.create(user=User.objects.create(username="lim"), all_tenants=False)
    auditor.tenants.add(other_tenant)
    return auditor.user


@pytest.mark.parametrize("who", ["auditor", "superuser"])
def test_auditors_and_superusers_open_every_page_and_see_nothing_private(request, who, pages):
    client = build.signed_in(request.getfixturevalue(who))
    for page in pages:
        response = client.get(page)
        assert (response.status_code, SECRET in body(response)) == (200, False), page


def test_a_manager_gets_404_even_as_staff(pages, manager):
    User.objects.update(is_staff=True)
    client = build.signed_in(manager)
    assert {client.get(page).status_code for page in pages} == {404}


def test_signing_in_goes_through_allauth(client, pages):
    for page in [*pages, reverse("admin:login")]:
        assert client.get(page).url.startswith(f"{reverse('account_login')}?next=")


def test_a_password_posted_to_the_admin_signs_nobody_in(client, db):
    User.objects.create_superuser("root", password="correct horse")
    client.post(reverse("admin:login"), {"username": "root", "password": "correct horse"})
    assert "_auth_user_id" not in client.session


def test_a_tenant_that_requires_two_steps_requires_them_here(tenant, auditor):
    client, page = sign_in(with_password(auditor).username), url("decisions")
    Tenant.objects.update(totp_required=True)
    assert client.get(page).url.startswith(ACTIVATE)
    key = activate(client)
    assert client.post(client.get(page).url, {"code": totp_code(key)}).url == page
    assert client.get(page).status_code == 200


def test_a_superuser_can_add_change_and_delete_nothing(pages, superuser):
    client, before = build.signed_in(superuser), list(LedgerEntry.objects.values())
    assert {client.post(page, {"action": "delete_selected"}).status_code for page in pages} == {405}
    for page in (f"{url('decisions')}add/", f"{pages[-1]}delete/", "/admin/autocomplete/"):
        assert client.get(page).status_code == 404
    assert list(LedgerEntry.objects.values()) == before


def test_a_limited_auditor_finds_no_trace_of_another_tenant(pages, tenant, limited):
    client, names = build.signed_in(limited), ["Acme", *(it.public_id for it in tenant.items.all())]
    for page in pages:
        response = client.get(page)
        shown = body(response)
        assert response.status_code == (404 if page.rstrip("/")[-1].isdigit() else 200)
        assert [name for name in names if name in shown] == []
    assert [listed(limited, each, q=name) for each in MODELS for name in names] == [[]] * 12
    assert client.get(url("cases"), {"tenant": "acme"}).status_code == 400


def test_a_limited_auditor_sees_their_own_tenant(other_tenant, limited):
    case = build.case(other_tenant)
    assert listed(limited, "cases") == [case]


@pytest.mark.parametrize("name", MODELS)
def test_search_matches_no_private_text(pages, auditor, name):
    for guess in (SECRET, f"text {SECRET}", f"ref-new {SECRET}"):
        assert listed(auditor, name, q=guess) == []


@pytest.mark.parametrize(
    "parameter",
    ["case__candidate_text__contains", "item__line__subject", "note__text", "salt", "o", "_facets"],
)
def test_a_lookup_in_the_address_is_refused_alike_whether_or_not_it_is_true(
    pages, auditor, parameter
):
    client = build.signed_in(auditor)
    for page in [url(name, view) for name in MODELS for view in ("changelist", "export")]:
        for guess in (SECRET, "wrong"):
            response = client.get(page, {parameter: guess})
            assert (response.status_code, list(response.context["rows"])) == (400, [])


def test_notes_are_shown_only_where_the_tenant_turns_that_on(pages, auditor, tenant):
    client, case_page = build.signed_in(auditor), pages[1]
    decision_page = url("decisions", "change", tenant.ledger.get(action="reject").pk)
    assert body(client.get(case_page)).count("What they typed is hidden") == 3
    Tenant.objects.update(auditors_read_notes=True)
    shown = body(client.get(case_page))
    assert all(f"{typed} {SECRET}" in shown for typed in ("comment", "note", "reason"))
    assert f"text {SECRET}" not in shown
    assert f"reason {SECRET}" in body(client.get(decision_page))
