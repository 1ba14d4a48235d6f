"""What an item's page says, and what can be done there."""

import pytest
from django.utils.html import strip_tags

from reviewqueue.domain import deliveries, leases, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Delivery, Event, Note
from tests.support import build


def page(who, item):
    response = build.signed_in(who).get(item.get_absolute_url())
    assert response.status_code == 200
    return " ".join(strip_tags(response.text.replace("><", "> <")).split())


def dated(start, end=None, **more):
    return {"valid_time": {"start": start, "end": end, **more}}


def test_each_side_shows_its_source_confidence_and_valid_time_at_its_true_precision(
    tenant, reviewer
):
    sides = {
        "incumbent": dated("2019-01-01T00:00:00Z", start_granularity="year")
        | {"provenance": {"type": "External", "kind": "UserAsserted"}},
        "challenger": dated("2025-09-01T00:00:00Z", start_granularity="month")
        | {"confidence": {"value_confidence": 0.8999999761581421}, "criticality": "High"},
    }

    text = page(reviewer, build.conflict(tenant, sides=sides))

    for fact in (
        "Since 2019",
        "Since Sep 2025",
        "Told by the user",
        "90% sure",
        "Criticality High",
    ):
        assert fact in text
    assert "Careful" not in text


@pytest.mark.parametrize(
    ("incumbent", "challenger", "warning"),
    [
        (dated("2022-01-01T00:00:00Z"), dated("2010-01-01T00:00:00Z"), "back-dated"),
        (
            dated("2010-01-01T00:00:00Z", "2012-01-01T00:00:00Z"),
            dated("2012-01-01T00:00:00Z"),
            "periods do not overlap",
        ),
        ({"criticality": "Critical"}, {"criticality": "Low"}, "weaker claim against a critical"),
    ],
)
def test_a_risky_pick_is_warned_of(tenant, reviewer, incumbent, challenger, warning):
    item = build.conflict(tenant, sides={"incumbent": incumbent, "challenger": challenger})

    assert warning in page(reviewer, item)


def test_a_latecomer_shows_the_live_belief_and_what_an_old_engine_cannot_do(tenant, reviewer):
    line = {"standing": {"claim_ref": "z", "fact": {"value": "Zoe"}}, "can_supersede": False}

    text = page(reviewer, build.conflict(tenant, "Alice", "Carol", line=line))

    assert ("Zoe" in text, "Alice" in text, "cannot overturn" in text) == (True, False, True)


def test_a_payload_of_any_shape_renders(tenant, reviewer):
    odd = {"valid_time": {"start": 7, "end": "soon"}, "confidence": [], "provenance": 3}
    line = {
        "history": [{"valid_from": "0001-01-01T00:00:00+14:00", "value": []}],
        "standing": {"x": 1},
    }
    item = build.conflict(tenant, request_payload={"incumbent": "x", "challenger": odd}, line=line)

    assert "No dates given" in page(reviewer, item)


def test_the_page_follows_a_verdict_to_the_engine(tenant, reviewer, manager):
    item = build.decided(build.conflict(tenant), "challenger")
    assert "Waiting for the engine" in page(reviewer, item)

    contested = {"status": "Contested", "primary": {"fact": {"value": "Bob"}}}
    deliveries.report(item, Delivery.FAILED, "belief_differs", contested)
    assert "does not believe the chosen value. The agent has no settled" in page(reviewer, item)

    build.signed_in(manager).post(f"{item.get_absolute_url()}redeliver/")
    deliveries.report(item, Delivery.APPLIED, "", contested | {"status": "TimingUncertain"})
    assert "Applied. The agent now believes: Bob" in page(reviewer, item)


def test_a_correction_that_the_guard_also_halted_is_warned_of_with_its_scores(tenant, reviewer):
    guard = {
        "decision": "halt",
        "risk_score": 0.95,
        "risk_envelope": {"calibrated_threshold": 0.65},
        "verifier_signals": [{"verifier": "nli", "score": 0.9, "verdict": "contradicted"}],
    }

    text = page(reviewer, build.case(tenant, source_kind="correction", context={"guard": guard}))

    assert "The guard judged this correction unsafe too" in text
    assert "Risk 0.95, above the threshold of 0.65" in text
    assert "nli 0.9, above the threshold of 0.65: contradicted" in text


def test_earlier_attempts_show_why_they_were_sent_back(tenant, reviewer):
    build.decided(build.case(tenant, "One", case_id="1"), "request_retry", reason="Too vague")
    second = build.case(tenant, "Two", case_id="2", retry_of="1")
    build.decided(second, "request_retry", reason="Too long")

    text = page(reviewer, build.case(tenant, "Three", retry_of="2"))

    assert text.index("Two Sent back because: Too long") < text.index(
        "One Sent back because: Too v"
    )


def test_only_web_addresses_become_links(tenant, reviewer):
    refs = ["https://example.com/a?b=1", "javascript:alert(1)", "kb://1", "https://a\u202eb", "//x"]
    item = build.case(tenant, evidence_refs=refs)

    html = build.signed_in(reviewer).get(item.get_absolute_url()).text

    assert html.count('rel="noopener noreferrer"') == 1
    assert 'href="https://example.com/a?b=1"' in html


def test_metadata_with_any_key_is_shown(tenant, reviewer):
    assert "items three" in page(reviewer, build.case(tenant, metadata={"items": "three"}))


def test_an_edits_diff_is_in_the_history(tenant, reviewer):
    item = build.case(tenant, "For 90 days")
    voting.cast(reviewer, item.pk, Choice(Action.APPROVE, 1, edit="For 30 days"))

    html = build.signed_in(reviewer).get(item.get_absolute_url()).text

    assert "For <del>90</del><ins>30</ins> days" in html


def test_an_item_that_a_colleague_has_open_can_be_read_but_not_decided(tenant, reviewer, colleague):
    item = build.case(tenant)
    leases.next_item(colleague)

    text = page(reviewer, item)

    assert "ben is reviewing this" in text
    assert "The text may go out" not in text


def test_a_viewer_takes_no_lease_and_only_a_first_view_is_recorded(tenant, viewer):
    item = build.case(tenant)
    for _ in range(2):
        page(viewer, item)

    assert build.fresh(item).leased_to is None
    assert list(Event.objects.values_list("action", "actor")) == [("viewed", "vic")]


def test_auditors_read_typed_reasons_only_where_the_tenant_allows(tenant, auditor):
    item = build.decided(build.case(tenant), "reject", reason="Names Jo")
    assert "The typed reason is hidden" in page(auditor, item)

    tenant.auditors_read_notes = True
    tenant.save()
    assert "Names Jo" in page(auditor, item)


@pytest.mark.parametrize("comment", [" ", "x" * 10_001, "a\0b"], ids=["blank", "long", "NUL"])
def test_a_bad_comment_is_refused(tenant, reviewer, comment):
    url = f"{build.case(tenant).get_absolute_url()}comment/"

    assert build.signed_in(reviewer).post(url, {"comment": comment}).status_code == 422
    assert not Note.objects.exists()


def test_a_manager_cannot_withdraw_an_approval_that_belongs_to_an_engine(tenant, manager):
    item = build.decided(build.case(tenant, bridge="file"))

    response = build.signed_in(manager).post(f"{item.get_absolute_url()}withdraw/", follow=True)

    assert "belongs to its engine" in response.text
    assert build.fresh(item).status == "approved"


def test_private_pages_are_never_stored_and_run_no_inline_code(tenant, reviewer):
    response = build.signed_in(reviewer).get(build.case(tenant).get_absolute_url())

    assert response["Cache-Control"] == "no-store"
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]


def test_a_challenger_of_another_claim_shows_that_claim(tenant, reviewer):
    for incumbent, challenger in (("Alice", "Bob"), ("Bob", "Carol"), ("Dave", "Erin")):
        item = build.conflict(tenant, incumbent, challenger)

    text = page(reviewer, item)

    assert text.count("challenges another claim") == 1
    assert "which stays unless you take it: Dave" in text


@pytest.mark.parametrize("action", ["release", "withdraw"])
def test_the_same_form_sent_twice_acts_once_and_any_other_is_refused(tenant, manager, action):
    item = build.decided(build.case(tenant))
    url, client = f"{item.get_absolute_url()}{action}/", build.signed_in(manager)

    answers = [client.post(url, {"attempt": each * 32}, follow=True).text for each in "aab"]

    assert ["Nothing was changed" in text for text in answers] == [False, False, True]
    assert ["asked twice" in text for text in answers] == [False, action == "release", False]
    assert item.ledger.filter(action=action).count() == 1
