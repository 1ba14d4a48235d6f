"""Every role against every action, in the pages and the API.

The two tables of who may do what are the specification. Each action names the one power that it
needs, and a route that no action covers fails the last tests here.
"""

from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, reverse
from django.utils import timezone

from reviewqueue.api.root import api
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import invitations, policy
from reviewqueue.domain.webhooks import endpoints
from reviewqueue.models import Auditor, Delivery, Item, Tenant, Token, User, Verification
from reviewqueue.web.urls import tenant_patterns
from tests.support import build, payloads
from tests.support.api import Api
from tests.support.team import vote

PRIVATE = "allergic to penicillin"

PEOPLE = {
    "viewer": {"items", "text"},
    "reviewer": {"items", "text", "decide"},
    "manager": {"items", "text", "decide", "manage", "audit"},
    "auditor": {"items", "audit"},
    "superuser": {"items", "audit"},
    "another tenant's manager": set(),
    "another tenant's auditor": set(),
    "signed out": set(),
}
TOKENS = {
    "submit": {"items", "submit", "own"},
    "read": {"items", "text"},
    "decide": {"items", "decide"},
    "another producer": {"submit"},
    "another tenant": {"submit"},
}


@dataclass(frozen=True)
class Step:
    """`{names}` in the path or the data are filled in from the `world` fixture."""

    needs: str
    method: str
    route: str
    of: str = ""  # the thing whose id the route takes
    data: dict = field(default_factory=dict)
    changes: bool = False
    shows_text: bool = False

    def __str__(self):
        return f"{self.method} {self.route} {self.of} {self.data.get('action', '')}".strip()


def get(needs, route, of="", *, shows_text=False, **data):
    return Step(needs, "get", route, of, data, shows_text=shows_text)


def post(needs, route, of="", *, changes=True, shows_text=False, **data):
    return Step(needs, "post", route, of, data, changes, shows_text)


ON_CASE, ON_LINE = ({"item": item, "version": 1} for item in ("{case}", "{line}"))
RULES = {f"approvals_{each}": 2 for each in ("low", "medium", "high", "critical")}
WEBHOOK = {"url": "https://receiver.invalid/", "topics": endpoints.TOPICS[0].value}
PAGES = [
    get("items", "inbox", shows_text=True),
    get("items", "item", "case", shows_text=True),
    get("items", "item", "line", shows_text=True),
    get("text", "bridges"),
    get("text", "insights"),
    get("decide", "review", shows_text=True),
    *(post("decide", "review", action=a, **ON_CASE) for a in ("approve", "reject", "skip")),
    post("decide", "review", action="request_retry", **ON_CASE),
    *(
        post("decide", "review", action=a, **ON_LINE)
        for a in ("challenger", "incumbent", "abstain")
    ),
    get("decide", "bulk", shows_text=True, action="approve", item="{case}"),
    post("decide", "bulk", action="approve", **ON_CASE),
    post("decide", "undo", changes=False),
    post("text", "dismiss", changes=False),
    post("decide", "renew", **ON_CASE),
    post("decide", "leave", changes=False, **ON_CASE),
    get("decide", "end_of_round"),
    post("decide", "comment", "case", comment="Looks odd."),
    post("decide", "hand_over", "case", to="managers"),
    post("manage", "withdraw", "case"),
    post("manage", "release", "approved", shows_text=True),
    post("manage", "redeliver", "failed"),
    get("manage", "settings"),
    post("manage", "settings", role="manager"),
    get("manage", "member", "colleague"),
    post("manage", "member", "colleague", role="manager"),
    post("manage", "remove_member", "colleague"),
    post("manage", "reset_member", "colleague"),
    post("manage", "revoke_invitation", "invitation"),
    get("manage", "tokens"),
    post("manage", "tokens", name="new", scopes="read"),
    get("manage", "revoke_token", "token"),
    post("manage", "revoke_token", "token"),
    get("manage", "policy"),
    post("manage", "policy", seen="{policy}", undo_window="1s", **RULES),
    get("manage", "webhooks"),
    post("manage", "webhooks", **WEBHOOK),
    get("manage", "webhook", "webhook"),
    post("manage", "edit_webhook", "webhook", **WEBHOOK),
    post("manage", "rotate_webhook", "webhook"),
    post("manage", "remove_webhook", "webhook"),
    post("manage", "test_webhook", "webhook"),
    post("manage", "replay_webhook", "webhook"),
    post("manage", "pause"),
    post("manage", "resume", changes=False),
    post("manage", "erase", id="case", newest="{case}"),
    post("manage", "evaluation_set", shows_text=True),
    get("audit", "audit"),
    post("audit", "audit"),
    get("audit", "audit_verification", "verification"),
    get("audit", "audit_checkpoint"),
    get("audit", "audit_export"),
]

CASE, ROW = "/cases/{case_id}", "/adjudications/{handle_id}"
BY = {"reviewer_id": "ana"}
CALLS = [
    post("submit", "/cases", **payloads.case()),
    post("submit", "/cases/batch", items=[payloads.case()]),
    post("submit", "/adjudications", **payloads.row(subject="new")),
    post("submit", "/adjudications/batch", items=[payloads.row(subject="new")]),
    post("submit", "/bridges", name="bridge"),
    get("items", CASE, "case"),
    get("items", f"{CASE}/decisions", "approved"),
    get("items", ROW, "line"),
    get("text", CASE, "case", shows_text=True, include_candidate=True),
    get("text", ROW, "line", shows_text=True, include_values=True),
    *(
        post("decide", f"{CASE}/decisions", "case", action=action, **BY)
        for action in ("approve", "reject", "request_retry")
    ),
    *(
        post("decide", f"{ROW}/decisions", "line", action=action, version=1, **BY)
        for action in ("challenger", "incumbent", "abstain")
    ),
    post("own", f"{CASE}/release", "approved", shows_text=True, release_id="r", **BY),
    post("own", f"{CASE}/withdraw", "case"),
    get("own", f"{CASE}/retry-payload", "retried"),
]
# These answer 200 to callers who may do nothing, so what they answer is what counts.
LISTS = [
    get("items", "/cases"),
    get("items", "/adjudications"),
    get("items", "/decisions"),
    get("text", "/cases", shows_text=True, include_candidate=True),
    get("text", "/adjudications", shows_text=True, include_values=True),
    get("own", "/deliveries"),
    get("own", "/deliveries/applied"),
]
REPORTS = [
    post("own", "/deliveries", items=[{"delivery_id": "{waiting}", "state": "applied"}]),
    post(
        "own",
        "/bridges/outcomes",
        items=[{"kind": "case", "id": "mirrored", "outcome": "approved"}],
    ),
]


@pytest.fixture
def world(tenant, other_tenant, colleague):
    def line(name):
        sides = {"challenger": {"claim_ref": "ref"}}
        return build.conflict(tenant, challenger=PRIVATE, handle_id=name, subject=name, sides=sides)

    def case(name, **fields):
        return build.case(tenant, PRIVATE, case_id=name, **fields)

    boss = build.member(tenant, "boss", "manager")
    invitations.invite(tenant, "viewer", by=boss.user)
    build.token([tenant])
    things = {
        "case": case("case"),
        "line": line("line"),
        "mirrored": case("mirrored", bridge="engine"),
        "approved": vote(boss, case("approved")),
        "retried": vote(boss, case("retried"), "request_retry"),
        "waiting": vote(boss, line("waiting"), "challenger"),
        "failed": vote(boss, line("failed"), "challenger"),
        "applied": vote(boss, line("applied"), "challenger"),
        "colleague": colleague,
        "webhook": endpoints.add(tenant, WEBHOOK["url"], endpoints.TOPICS, by=OPERATOR)[0],
        "invitation": tenant.invitations.get(),
        "token": Token.objects.get(),
        "verification": Verification.objects.create(tenant=tenant),
    }
    Item.objects.filter(public_id="failed").update(delivery=Delivery.FAILED)
    Item.objects.filter(public_id="applied").update(delivery=Delivery.APPLIED)
    return {name: thing.pk for name, thing in things.items()} | {"policy": policy.version(tenant)}


def browser_of(role):
    acme, globex = Tenant.objects.order_by("slug")
    match role:
        case "signed out":
            return Client()
        case "auditor":
            who = build.auditor()
        case "superuser":
            who = User.objects.create(username="root", is_superuser=True, is_staff=True)
        case "another tenant's manager":
            who = build.member(globex, "oscar", "manager")
        case "another tenant's auditor":
            who = User.objects.create(username="otto")
            Auditor.objects.create(user=who, all_tenants=False).tenants.add(globex)
        case _:
            who = build.member(acme, role, role)
    return build.signed_in(who)


def program_with(token):
    acme, globex = Tenant.objects.order_by("slug")
    match token:
        case "another producer":
            client = Api(acme, "submit", name="other")
        case "another tenant":
            client = Api(globex, "submit", "read", "decide")
        case _:
            client = Api(acme, token)
    Token.objects.update(last_used_at=timezone.now() + timedelta(hours=1))  # so use writes nothing
    return client


def filled(data, world):
    if isinstance(data, dict):
        return {name: filled(value, world) for name, value in data.items()}
    if isinstance(data, list):
        return [filled(value, world) for value in data]
    return world[data[1:-1]] if isinstance(data, str) and data.startswith("{") else data


def everything():
    models = apps.get_app_config("reviewqueue").get_models()
    tables = sorted({model._meta.db_table for model in models})
    with connection.cursor() as cursor:
        return [rows_of(cursor, table) for table in tables]


def rows_of(cursor, table):
    cursor.execute(f"SELECT * FROM {table} ORDER BY 1")
    return cursor.fetchall()


def outcome(send, *arguments):
    """Make the request and take it back. Returns its answer and text, and if it changed a row."""
    with transaction.atomic():
        before = everything()
        response = send(*arguments)
        text, changed = response.getvalue().decode(), everything() != before
        transaction.set_rollback(True)
    return response, text, changed


def open_page(client, step, world):
    url = reverse(step.route, args=["acme", world[step.of]] if step.of else ["acme"])
    return getattr(client, step.method)(url, filled(step.data, world))


def call(client, step, world):
    path, data = step.route.format(case_id=step.of, handle_id=step.of), filled(step.data, world)
    return client.get(path, **data) if step.method == "get" else client.post(path, data)


def each(steps, check):
    """One set-up serves many steps, and a failure names its step."""
    for step in steps:
        try:
            check(step)
        except AssertionError as error:
            error.add_note(f"at {step}")
            raise


@pytest.mark.parametrize(("role", "powers"), PEOPLE.items(), ids=list(PEOPLE))
def test_a_person_can_do_what_their_role_allows_and_no_more(world, role, powers):
    client = browser_of(role)

    def check(step):
        response, text, changed = outcome(open_page, client, step, world)
        if step.needs in powers:
            assert response.status_code in {200, 204, 302}
            assert "/accounts/" not in response.get("Location", "")
            assert changed or not step.changes
            assert (PRIVATE in text) == ("text" in powers) or not step.shows_text
        else:
            refusal = 302 if role == "signed out" else 403 if powers else 404
            assert (response.status_code, changed) == (refusal, False)
        assert PRIVATE not in text or (step.needs in powers and "text" in powers)

    each(PAGES, check)


@pytest.mark.parametrize("role", PEOPLE)
def test_only_a_superuser_creates_a_tenant(world, role):
    browser_of(role).post(reverse("new_tenant"), {"name": "New"})
    assert Tenant.objects.filter(slug="new").exists() == (role == "superuser")


@pytest.mark.parametrize("role", PEOPLE)
def test_only_auditors_and_superusers_find_the_tenant_in_the_admin(world, role):
    response = browser_of(role).get(f"/admin/cases/{world['case']}/")
    assert (response.status_code == 200) == (role in {"auditor", "superuser"})
    assert PRIVATE not in response.text


@pytest.mark.parametrize("role", ["manager", "auditor", "superuser"])
def test_a_required_second_step_closes_every_page(world, role):
    client = browser_of(role)
    Tenant.objects.update(totp_required=True)

    def check(step):
        response, _, changed = outcome(open_page, client, step, world)
        assert (response.get("Location"), changed) == (reverse("mfa_activate_totp"), False)

    each(PAGES, check)


@pytest.mark.parametrize(("token", "powers"), TOKENS.items(), ids=list(TOKENS))
def test_a_token_can_do_what_its_scope_allows_and_no_more(world, token, powers):
    client = program_with(token)

    def check(step):
        response, text, changed = outcome(call, client, step, world)
        allowed = step.needs in powers
        assert (PRIVATE in text) == (allowed and step.shows_text)
        assert changed or not (allowed and step.changes)
        assert allowed or not changed
        if step in CALLS:
            assert response.status_code in ({200, 201, 204} if allowed else {403, 404})
        elif step in LISTS:
            assert bool(response.json().get("items")) == allowed

    each([*CALLS, *LISTS, *REPORTS], check)


@pytest.mark.parametrize("token", TOKENS)
def test_a_token_learns_only_of_its_own_tenant(world, token):
    listed = [each["tenant_id"] for each in program_with(token).get("/tenants").json()["items"]]
    assert listed == ["globex" if token == "another tenant" else "acme"]


def test_a_session_does_not_open_the_api_nor_a_token_the_pages(world):
    assert browser_of("manager").get("/api/v1/cases").status_code == 401
    assert program_with("read").client.get("/t/acme/").status_code == 302


def names_in(patterns):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from names_in(pattern.url_patterns)
        else:
            yield pattern.name


def test_every_page_of_a_tenant_is_covered():
    assert set(names_in(tenant_patterns)) == {step.route for step in PAGES}


def test_every_call_of_the_api_is_covered():
    paths = api.get_openapi_schema()["paths"]
    offered = {(verb, path.removeprefix("/api/v1")) for path in paths for verb in paths[path]}
    covered = {(step.method, step.route) for step in (*CALLS, *LISTS, *REPORTS)}
    assert offered == covered | {("get", "/tenants")}
