import csv
import json
import re
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewqueue.admin import timelines
from reviewqueue.admin.base import AuditAdmin
from reviewqueue.domain import ledger, releasing, voting
from reviewqueue.domain.actors import SYSTEM, Actor
from reviewqueue.domain.audit import exporting, reads
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.intake import CaseSubmission, submit_cases
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import Action, ActorType, Decision, Event, EventType
from tests.admin.pages import MODELS, body, listed, page_of, url
from tests.support import build, payloads

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
ANA, BOT = Actor("ana", ActorType.PERSON), Actor("ben", ActorType.TOKEN, via="bot")


@pytest.fixture
def history(tenant, other_tenant):
    """Times that tie, and that do not rise with sequence."""
    for each, days, by, action in product(
        (tenant, other_tenant), (1, -1, 0), (ANA, BOT), (Action.APPROVE, Action.REJECT)
    ):
        ledger.append(each, [ledger.draft(each, action, by, at=NOON + timedelta(days))])
    return list(Decision.objects.order_by("-at", "-pk"))


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({}, lambda entry: True),
        ({"tenant": "acme"}, lambda entry: entry.tenant.slug == "acme"),
        ({"actor": "ana"}, lambda entry: entry.actor == "ana"),
        ({"action": "reject"}, lambda entry: entry.action == "reject"),
        ({"actor_type": "token"}, lambda entry: entry.via == "bot"),
        ({"since": "2026-03-10"}, lambda entry: entry.at >= NOON),
        (
            {"until": "2026-03-10", "actor": "ben", "action": "approve"},
            lambda entry: entry.at <= NOON and (entry.actor, entry.action) == ("ben", "approve"),
        ),
    ],
)
def test_the_pages_of_a_selection_hold_each_match_once_newest_first(
    monkeypatch, auditor, history, filters, wanted
):
    monkeypatch.setattr(AuditAdmin, "list_per_page", 5)
    client, found, after = build.signed_in(auditor), [], {}
    while True:
        context = client.get(url("decisions"), filters | after).context
        found += context["rows"]
        if not context["last"]:
            break
        after = {"before": context["last"].at.isoformat(), "before_id": context["last"].pk}
    assert found == list(filter(wanted, history)) != []


def test_items_are_listed_by_kind_and_filtered_by_status(tenant, auditor):
    rejected, waiting = build.decided(build.case(tenant), "reject"), build.case(tenant)
    line = build.conflict(tenant)
    assert listed(auditor, "cases") == [waiting, rejected]
    assert listed(auditor, "cases", status="rejected") == [rejected]
    assert listed(auditor, "adjudications") == [line]


@pytest.mark.parametrize("name", ["case/1 é", "request-1", "release-1"])
def test_search_finds_a_case_and_its_decisions_by_each_of_its_ids(tenant, auditor, name):
    case = build.decided(build.case(tenant, case_id="case/1 é", request_id="request-1"))
    releasing.release(case, by=build.PROGRAM, release_id="release-1")
    build.decided(build.case(tenant))
    assert listed(auditor, "cases", q=name) == [case]
    assert [each.action for each in listed(auditor, "decisions", q=name)] == ["release", "approve"]


def test_search_finds_a_line_by_any_of_its_handles(tenant, auditor):
    build.conflict(tenant)
    line = build.conflict(tenant, challenger="Carol", handle_id="second")
    assert listed(auditor, "adjudications", q="second") == [line]


def test_a_persons_decision_is_told_apart_from_a_tokens(tenant, reviewer, auditor):
    by_person, by_token = build.case(tenant), build.decided(build.case(tenant))
    voting.cast(reviewer, by_person.pk, Choice(Action.APPROVE, None))
    for item, signed_in in ((by_person, True), (by_token, False)):
        shown = body(build.signed_in(auditor).get(page_of(item)))
        assert ("Signed-in person" in shown, "by a token" in shown) == (signed_in, not signed_in)


def test_a_timeline_holds_who_saw_decided_and_released_an_item(tenant, reviewer, auditor):
    case = build.case(tenant, reason="Low coherence")
    reads.record_view(reviewer, case)
    releasing.release(build.decided(case), by=build.PROGRAM, release_id="release-1")
    response = build.signed_in(auditor).get(page_of(case))
    actions = [each.entry.action for each in response.context["timeline"].moments]
    assert actions == ["viewed", "approve", "release"]
    assert all(each in body(response) for each in ("Low coherence", "kb://refunds", "release-1"))


def test_a_timeline_links_to_the_reads_that_it_has_no_room_for(monkeypatch, tenant, auditor):
    monkeypatch.setattr(timelines, "MOST_READS", 2)
    case = build.decided(build.case(tenant))
    for _ in range(3):
        ledger.record(tenant, EventType.READ, BOT, case)
    response = build.signed_in(auditor).get(page_of(case))
    assert [each.entry.sequence for each in response.context["timeline"].moments] == [1, 3, 4]
    assert "Earlier reads" in body(response)


def test_an_export_holds_the_whole_selection_and_goes_on_the_record(monkeypatch, auditor, history):
    monkeypatch.setattr(exporting, "BATCH", 4)
    client, filters = build.signed_in(auditor), {"tenant": "acme", "actor": "ana"}
    wanted = [each.hash for each in history if (each.tenant.slug, each.actor) == ("acme", "ana")]
    lines = body(client.get(url("decisions", "export"), filters)).splitlines()
    table = body(client.get(url("decisions", "export"), filters | {"format": "csv"})).splitlines()
    assert [json.loads(line)["hash"] for line in lines] == wanted
    assert [row["hash"] for row in csv.DictReader(table)] == wanted
    assert list(Event.objects.values_list("tenant__slug", "actor")) == [("acme", "audrey")] * 2


@pytest.mark.parametrize(
    "filters",
    [
        {"since": "yesterday"},
        {"since": "2026-03-02", "until": "2026-03-01"},
        {"action": "viewed"},
        {"before": "never"},
        {"before": "0001-01-01T00:00+23:00", "before_id": "1"},
        {"before": "2026-03-01T00:00Z", "before_id": "9" * 30},
    ],
)
def test_a_bad_filter_lists_nothing(auditor, history, filters):
    response = build.signed_in(auditor).get(url("decisions"), filters)
    assert (response.status_code, list(response.context["rows"])) == (400, [])


@pytest.mark.parametrize("name", MODELS)
def test_no_list_counts_or_skips_rows(tenant, auditor, history, name):
    build.case(tenant), build.conflict(tenant), ledger.record(tenant, EventType.PAUSED, SYSTEM)
    with CaptureQueriesContext(connection) as queries:
        assert listed(auditor, name)
    sql = " ".join(it["sql"] for it in queries if re.search('_item"|_ledgerentry"', it["sql"]))
    assert "LIMIT" in sql
    assert [word for word in ("COUNT(", "OFFSET", "DISTINCT") if word in sql] == []


def test_no_list_reads_more_rows_as_history_grows(tenant, auditor):
    if connection.vendor != "sqlite":
        pytest.skip("counts the steps of SQLite's virtual machine")
    client, steps = build.signed_in(auditor), []
    pages = [url(name) for name in MODELS] + [
        f"{url('cases')}?status=expired",
        f"{url('cases')}?q=nothing",
        f"{url('decisions')}?actor=nobody",
        f"{url('decisions')}?actor_type=imported",
        f"{url('decisions')}?action=reject",
        f"{url('decisions')}?until=2020-01-01",
    ]

    def cost_with(more):
        cases = [CaseSubmission.parse(payloads.case()) for _ in range(more)]
        items = [each.item for each in submit_cases(tenant, "default", cases)]
        settle(tenant, [Step(item, Action.APPROVE, ANA) for item in items])
        steps.clear()
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        assert {client.get(page).status_code for page in pages} == {200}
        connection.connection.set_progress_handler(None, 0)
        return len(steps)

    small = cost_with(60)
    assert cost_with(900) < small * 1.1
