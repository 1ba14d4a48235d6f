import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from reviewqueue.domain import deliveries, routing, searching, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Decision, Delivery
from tests.support import build

INBOX = "/t/acme/"


def listed(response):
    return [int(pk) for pk in re.findall(r'<a href="/t/acme/items/(\d+)/"', response.text)]


@pytest.fixture
def items(tenant, reviewer):
    made = {
        "halt": build.case(tenant, "Latex gloves"),
        "fix": build.case(tenant, source_kind="correction", priority="high"),
        "line": build.conflict(tenant, "latex", "none", agent_id="nurse"),
        "approved": build.decided(build.case(tenant)),
        "failed": build.decided(build.conflict(tenant, subject="a"), "challenger"),
        "contested": build.decided(build.conflict(tenant, subject="b"), "abstain"),
        "mended": build.decided(build.conflict(tenant, subject="c"), "abstain"),
        "mending": build.decided(build.conflict(tenant, subject="c"), "incumbent"),
    }
    deliveries.report(made["failed"], Delivery.FAILED, "refused", None)
    routing.assign(made["halt"], reviewer.user, by=reviewer)
    searching.catch_up()
    return made


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "fix halt line"),
        ("kind=adjudication", "line"),
        ("priority=high", "fix"),
        ("source=halt", "halt"),
        ("agent=nurse", "line"),
        ("assignee=ana", "halt"),
        ("status=uncollected", "approved"),
        ("status=failed", "failed"),
        ("status=contested", "contested"),
        ("status=abstained", "mended contested"),
        ("q=LATEX", "line halt"),
        ("q=latex&kind=case", "halt"),
    ],
)
def test_filters_live_in_the_url(reviewer, items, query, expected):
    response = build.signed_in(reviewer).get(f"{INBOX}?{query}")

    assert listed(response) == [items[name].pk for name in expected.split()]


@pytest.mark.parametrize("query", ["status=x", "priority=9", "after=x", "q=a&after=x"])
def test_a_bad_filter_is_a_400_with_a_message(reviewer, query):
    response = build.signed_in(reviewer).get(f"{INBOX}?{query}")

    assert (response.status_code, "errorlist" in response.text) == (400, True)


@pytest.mark.parametrize("query", ["", "?q=refunds"])
def test_the_next_page_follows_on(tenant, reviewer, query):
    pks = {build.case(tenant).pk for _ in range(52)}
    searching.catch_up()
    client = build.signed_in(reviewer)

    first = client.get(INBOX + query)
    link = unescape(re.search(r'href="([^"]+)" rel="next"', first.text)[1])

    assert sorted(listed(first) + listed(client.get(INBOX + link))) == sorted(pks)


def bulk(who, action, items, **fields):
    form = {"action": action, "item": [i.pk for i in items], "version": [i.version for i in items]}
    return build.signed_in(who).post(f"{INBOX}bulk/", form | fields)


def test_a_bulk_decision_reports_each_item_that_it_could_not_decide(tenant, reviewer):
    plain, grown = build.conflict(tenant, subject="plain"), build.conflict(tenant, subject="grown")
    critical = build.conflict(tenant, subject="critical", priority="critical")
    build.conflict(tenant, "Alice", "Carol", subject="grown")
    several = build.conflict(tenant, "Alice", "Carol", subject="several")
    several = build.conflict(tenant, "Alice", "Dan", subject="several")

    text = bulk(reviewer, "challenger", [plain, grown, critical, several, build.case(tenant)]).text

    assert list(Decision.objects.values_list("item", flat=True)) == [plain.pk]
    for reason in (
        "4 could not",
        "changed while",
        "never approved or affirmed in bulk",
        "Choose one",
    ):
        assert reason in text


def test_critical_items_can_be_rejected_in_bulk_with_one_entry_each(tenant, reviewer):
    bulk(reviewer, "reject", [build.case(tenant, priority="critical") for _ in "ab"], reason="Spam")

    assert list(Decision.objects.values_list("action", "note__text")) == [("reject", "Spam")] * 2


@pytest.mark.parametrize("undo", [0, 60])
@pytest.mark.parametrize(
    ("action", "reason", "decided"),
    [("reject", "Spam", 1), ("reject", "Rude", 0), ("request_retry", "Spam", 0)],
)
def test_a_second_bulk_decision_is_reported_as_made_only_if_it_is_the_same(
    db, undo, action, reason, decided
):
    ana = build.member(build.tenant(undo=undo), "ana")
    items = [build.case(ana.tenant)]
    bulk(ana, "reject", items, reason="Spam")

    assert f": {decided} decided" in bulk(ana, action, items, reason=reason).text


@pytest.mark.parametrize("undo", [0, 60])
def test_an_approved_edit_is_not_reported_as_a_bulk_approval_of_the_original(db, undo):
    ana = build.member(build.tenant(undo=undo), "ana")
    item = build.case(ana.tenant)
    voting.cast(ana, item.pk, Choice(Action.APPROVE, item.version, edit="Other words"))

    assert ": 0 decided" in bulk(ana, "approve", [item]).text


def test_a_bulk_decision_says_which_items_need_more_people(db):
    ana = build.member(build.tenant(approvals={"high": 2}), "ana")
    items = [build.case(ana.tenant), build.case(ana.tenant, priority="high")]

    text = strip_tags(bulk(ana, "approve", items).text)

    assert f"Your vote alone does not settle #{items[1].pk}:" in text


def test_a_refused_bulk_form_keeps_its_preset(db):
    ana = build.member(build.tenant(reason_presets=["Spam"]), "ana")

    response = bulk(ana, "reject", [build.case(ana.tenant)], preset="Spam", reason="x" * 10_001)

    assert re.findall(r'value="(\w*)" checked', response.text) == ["Spam"]
