"""The hot paths make few queries, and the database does no more work as the queue grows.

Work is counted in steps of SQLite's virtual machine, which do not vary as times do.
"""

import re
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewqueue.domain import expiry, searching, voting
from reviewqueue.domain.intake import (
    AdjudicationSubmission,
    CaseSubmission,
    submit_adjudications,
    submit_cases,
)
from reviewqueue.domain.locking import locked
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import Action, Skip, Vote
from tests.support import build, payloads
from tests.support.api import Api

sqlite_only = pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")
FILTERS = (
    "",
    "kind=case",
    "kind=adjudication",
    "priority=low",
    "source=rare",
    "agent=rare",
    "assignee=ana",
    "escalated=on",
)
INBOX_QUERIES = (
    "q=refunds",
    "status=failed",
    *(
        f"status={status}&{each}"
        for status in ("pending", "all", "rejected", "contested")
        for each in FILTERS
    ),
)


@pytest.fixture
def tenant(db):
    return build.tenant(undo=600)


def grow(tenant, count):
    """Cases and as many lines, half of each decided. Returns the pending cases."""
    cases = [CaseSubmission.parse(payloads.case())] * count
    rows = [AdjudicationSubmission.parse(payloads.row(subject=build.unique("s"))) for _ in cases]
    items = [receipt.item for receipt in submit_cases(tenant, "default", cases)]
    lines = [receipt.item for receipt in submit_adjudications(tenant, "default", rows)]
    with locked(tenant.pk):
        settle(tenant, [Step(item, Action.REJECT, build.PROGRAM) for item in items[::2]])
        settle(tenant, [Step(item, Action.INCUMBENT, build.PROGRAM) for item in lines[::2]])
    while searching.catch_up():
        pass
    return items[1::2]


def steps(operation):
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 10)
    try:
        operation()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return 10 * len(counted)


def hot_paths(member):
    person, api = build.signed_in(member), Api(member.tenant, "submit", "decide")
    small, wide = (
        Api(member.tenant, name="small"),
        Api([member.tenant, build.tenant("globex")], "read"),
    )
    build.decided(build.conflict(member.tenant, bridge="file"), "abstain")
    build.case(member.tenant, producer="small", source_kind="rare", priority="low")
    build.conflict(member.tenant, producer="small", agent_id="rare")
    page = [person.get("/t/acme/review/").text]

    def decide_and_next():
        on_screen = dict(re.findall(r'name="(item|version)" value="(\d+)"', page[0]))
        form = on_screen | {"action": "approve"}
        page[0] = person.post("/t/acme/review/", form, headers={"HX-Request": "true"}).text
        assert "you approved" in page[0]

    def one_case():
        name = build.unique("c")
        api.post("/cases", payloads.case(case_id=name))
        api.get(f"/cases/{name}")
        api.post(f"/cases/{name}/decisions", {"reviewer_id": "a", "action": "approve"}, key="k")
        release = {"reviewer_id": "a", "release_id": "r"}
        assert api.post(f"/cases/{name}/release", release, key="r").status_code == 200

    def get(path):
        return lambda: person.get(f"/t/acme/{path}")

    return {
        "decide and next": decide_and_next,
        "one case": one_case,
        "one conflict": lambda: api.post("/adjudications", payloads.row(subject=build.unique("s"))),
        "a bridge's deliveries": lambda: api.get("/deliveries", bridge="file"),
        "feed": lambda: api.get("/decisions"),
        "a small producer's feed": lambda: small.get("/decisions"),
        "jobs": lambda: (voting.commit_due(), expiry.sweep(), searching.catch_up_between_floods()),
        **{
            f"{path} {status} for {who}": partial(token.get, path, **status)
            for who, token in {"all": api, "a small producer": small, "two tenants": wide}.items()
            for path in ("/cases", "/adjudications")
            for status in (
                {},
                *({"status": it} for it in ("pending", "expired", "denied", "settled_elsewhere")),
            )
        },
        "inbox": get(""),
        **{f"inbox {query}": get(f"?{query}") for query in INBOX_QUERIES},
    }


@sqlite_only
def test_no_hot_path_does_more_work_in_a_larger_queue(tenant, reviewer):
    grow(tenant, 2200)  # past the cap on counts
    paths = hot_paths(reviewer)
    before = {name: steps(path) for name, path in paths.items()}
    grow(tenant, 2200)

    after = {name: steps(path) for name, path in paths.items()}

    assert {
        name: (before[name], it) for name, it in after.items() if it > 1.2 * before[name] + 500
    } == {}


@sqlite_only
def test_passing_a_reviewers_own_skips_and_votes_costs_a_little_each(tenant, reviewer):
    passed = grow(tenant, 2200)[:1000]
    decide = hot_paths(reviewer)["decide and next"]
    before = steps(decide)
    Skip.objects.bulk_create(Skip(item=item, user=reviewer.user) for item in passed[2:500])
    Vote.objects.bulk_create(
        Vote(tenant=tenant, item=item, user=reviewer.user, action="approve", state="counted")
        for item in passed[500:]
    )

    assert steps(decide) - before < 100 * len(passed)


@pytest.mark.parametrize(("name", "most"), [("decide and next", 20), ("inbox", 15)])
def test_a_hot_path_makes_few_queries(tenant, reviewer, name, most):
    grow(tenant, 120)
    path = hot_paths(reviewer)[name]

    with CaptureQueriesContext(connection) as queries:
        path()

    assert 0 < len([query for query in queries if "SAVEPOINT" not in query["sql"]]) <= most
