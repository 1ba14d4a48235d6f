import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewqueue.domain import deliveries, lines, mirroring
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import verifying
from reviewqueue.domain.intake import AdjudicationSubmission, submit_adjudications
from reviewqueue.domain.refusals import Conflict, Invalid
from reviewqueue.models import Delivery, Item, Priority
from tests.support import build, payloads

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


def side_to_beat(item):
    item = build.fresh(item)
    return lines.side_to_beat(item.line, lines.open_rows(item))["fact"]["value"]


def row_of(item, challenger):
    return next(row for row in item.adjudications.all() if row.challenger_value == challenger)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(value=json_values | st.sampled_from([70.0, "10115", 2**53 + 1, 1e22, -0.0, "\\u0000"]))
def test_json_values_round_trip_exactly(tenant, value):
    item = build.conflict(tenant, "old", value, subject=build.unique("s"), request_payload=None)

    assert json.dumps(item.adjudications.get().challenger_value) == json.dumps(value)


def test_the_same_case_again_is_a_no_op_whatever_the_key_order(tenant):
    first = build.case(tenant, case_id="c", metadata={"a": "1", "b": "2"})

    assert build.case(tenant, case_id="c", metadata={"b": "2", "a": "1"}) == first


@pytest.mark.parametrize(
    "change",
    [{"text": "Other"}, {"reason": "Other"}, {"producer": "rival"}, {"bridge": "file"}],
)
def test_the_same_id_with_anything_else_is_a_conflict(tenant, change):
    build.case(tenant, case_id="c")

    with pytest.raises(Conflict):
        build.case(tenant, case_id="c", **change)


def test_ids_are_unique_per_tenant(tenant, other_tenant):
    assert build.case(tenant, "A", case_id="c") != build.case(other_tenant, "B", case_id="c")


def test_retry_of_must_name_a_case_of_the_same_producer(tenant):
    build.case(tenant, case_id="theirs", producer="rival")

    for name in ("theirs", "unknown"):
        with pytest.raises(Invalid, match="retry_of"):
            build.case(tenant, retry_of=name)


def test_a_new_challenger_joins_its_line_and_raises_its_version(tenant):
    first = build.conflict(tenant)
    second = build.conflict(tenant, "Alice", "Carol")

    assert (second, second.version, second.adjudications.count()) == (first, 2, 2)
    assert second.digest != first.digest


@pytest.mark.parametrize("field", ["agent_id", "subject", "predicate", "source", "producer"])
def test_a_line_is_one_engine_file_agent_subject_and_predicate(tenant, field):
    assert build.conflict(tenant) != build.conflict(tenant, **{field: "other"})


def test_a_batch_groups_its_own_rows_and_spots_its_own_repeats(tenant):
    rows = [payloads.row(), payloads.row("Alice", "Carol"), payloads.row(subject="globex")]
    batch = [AdjudicationSubmission.parse(row) for row in [*rows, rows[0]]]

    receipts = submit_adjudications(tenant, "default", batch)

    assert [each.created for each in receipts] == [True, True, True, False]
    assert [item.adjudications.count() for item in Item.objects.order_by("id")] == [2, 1]


def test_a_known_handle_with_another_value_is_a_conflict(tenant):
    build.conflict(tenant, "old", 70, handle_id="h", request_payload=None)

    with pytest.raises(Conflict):
        build.conflict(tenant, "old", 70.0, handle_id="h", request_payload=None)


def test_a_line_takes_the_highest_criticality_of_any_side(tenant):
    sides = {"incumbent": {"criticality": "Critical"}, "challenger": {"criticality": "Low"}}

    assert build.conflict(tenant, sides=sides).priority == Priority.CRITICAL


def test_losers_are_denied_newest_first_and_then_the_path_is_affirmed_from_its_root(tenant):
    for incumbent, challenger in ("AB", "AC", "BD", "CE", "DF"):
        item = build.conflict(tenant, incumbent, challenger)

    item = build.decided(item, "challenger", winner=row_of(item, "D").pk)

    order = lines.in_safe_order(lines.open_rows(item))
    assert [(row.challenger_value, row.verdict) for row in order] == [
        ("F", "Deny"),
        ("E", "Deny"),
        ("C", "Deny"),
        ("B", "Affirm"),
        ("D", "Affirm"),
    ]


@pytest.mark.parametrize("applied", [False, True])
def test_a_latecomer_starts_a_new_item_against_the_live_belief(tenant, applied):
    first = build.decided(build.conflict(tenant), "challenger")
    if applied:
        deliveries.report(first, Delivery.APPLIED, "", None)

    late = build.conflict(tenant, "Alice", "Carol")

    assert late != first
    assert side_to_beat(late) == "Bob"


def test_a_bridge_that_has_not_applied_the_last_verdict_cannot_restore_its_loser(tenant):
    build.decided(build.conflict(tenant), "challenger")
    for _ in range(2):
        late = build.conflict(tenant, "Alice", "Carol", handle_id="h", line={})

    assert (side_to_beat(late), late.version) == ("Bob", 1)


def test_a_bridges_word_on_what_stands_makes_the_page_stale(tenant):
    build.conflict(tenant, handle_id="h", line={})
    standing = {"claim_ref": "ref-Zoe", "fact": {"value": "Zoe"}}

    item = build.conflict(tenant, handle_id="h", line={"standing": standing})

    assert (side_to_beat(item), item.version) == ("Zoe", 2)


def test_a_row_settled_elsewhere_leaves_its_line_and_the_last_one_settles_it(tenant):
    build.conflict(tenant, bridge="file")
    item = build.conflict(tenant, "Alice", "Carol", bridge="file")
    states = []
    for name in ("Bob", "Bob", "Carol"):
        news = mirroring.row_settled_elsewhere(row_of(item, name), "denied", by=build.PROGRAM)
        states.append((news, build.fresh(item).status))

    assert states == [(True, "pending"), (False, "pending"), (True, "settled_elsewhere")]
    assert build.fresh(item).delivery == ""


def test_a_row_against_a_claim_that_the_last_verdict_did_not_cover_keeps_its_incumbent(tenant):
    build.decided(build.conflict(tenant), "challenger")

    assert side_to_beat(build.conflict(tenant, "Dave", "Erin")) == "Dave"


def test_a_critical_side_to_beat_makes_a_latecomers_line_critical(tenant):
    critical = {"challenger": {"criticality": "Critical"}}
    build.decided(build.conflict(tenant, "none", "penicillin", sides=critical), "challenger")

    assert build.conflict(tenant, "none", "pollen", priority="low").priority == Priority.CRITICAL


def test_only_a_mirrored_row_can_be_settled_elsewhere(tenant):
    row = row_of(build.conflict(tenant), "Bob")

    with pytest.raises(Invalid, match="not mirrored"):
        mirroring.row_settled_elsewhere(row, "affirmed", by=build.PROGRAM)


def test_a_verdict_that_fails_is_no_longer_shown_as_standing(tenant):
    first = build.decided(build.conflict(tenant), "challenger")
    late = build.conflict(tenant, "Alice", "Carol")

    deliveries.report(first, Delivery.FAILED, "refused", None)

    assert (side_to_beat(late), build.fresh(late).version) == ("Alice", 2)


def test_a_verdict_that_is_sent_again_is_shown_as_standing_again(tenant, manager):
    first = build.decided(build.conflict(tenant), "challenger")
    deliveries.report(first, Delivery.FAILED, "refused", None)
    late = build.conflict(tenant, "Alice", "Carol")

    deliveries.retry(first, by=manager)

    assert (side_to_beat(late), build.fresh(late).version) == ("Bob", 2)
    assert verifying.verify(tenant, [], by=OPERATOR).problem == ""


@pytest.mark.parametrize(("incumbent", "shown"), [("Alice", "Bob"), ("Zoe", "Zoe")])
def test_a_latecomer_that_ends_with_no_winner_does_not_revive_the_loser(tenant, incumbent, shown):
    build.decided(build.conflict(tenant), "challenger")
    build.decided(build.conflict(tenant, "Alice", "Carol"), "abstain")

    assert side_to_beat(build.conflict(tenant, incumbent, "Dave")) == shown
