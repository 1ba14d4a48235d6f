from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.domain import deciding, expiry, leases, releasing, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import (
    BeingDecided,
    Forbidden,
    Invalid,
    Mirrored,
    NotFound,
    Stale,
    WrongState,
)
from reviewqueue.models import Action, Decision, Vote
from tests.support import build


@pytest.fixture
def tenant(db):
    return build.tenant(undo=5, reason_presets=["Against policy"])


def cast(member, item, action="approve", **choice):
    return voting.cast(member, item.pk, Choice(Action(action), item.version, **choice))


def window_passes():
    Vote.objects.update(effective_at=timezone.now() - timedelta(seconds=1))
    voting.commit_due()


def release(item):
    return releasing.release(item, by=build.PROGRAM, release_id="r").text


def test_a_vote_leaves_the_item_pending_and_out_of_every_queue(tenant, reviewer, colleague):
    item = build.case(tenant)
    cast(reviewer, item)
    voting.commit_due()

    assert build.fresh(item).status == "pending"
    assert not Decision.objects.exists()
    assert (leases.next_item(reviewer), leases.next_item(colleague)) == (None, None)


def test_a_vote_takes_effect_when_its_window_has_passed(tenant, reviewer):
    item = build.case(tenant)
    cast(reviewer, item)
    window_passes()

    assert build.fresh(item).status == "approved"
    assert list(Decision.objects.values_list("actor", "actor_type")) == [("ana", "person")]
    assert not Vote.objects.exists()


def test_undo_leaves_no_trace_and_frees_the_item(tenant, reviewer, colleague):
    item = build.case(tenant)
    cast(reviewer, item)

    assert len(voting.undo(reviewer)) == 1
    window_passes()
    assert not Decision.objects.exists()
    assert leases.next_item(colleague) == item


def test_the_request_that_cast_a_vote_is_stale_after_its_undo(tenant, reviewer):
    item = build.case(tenant)
    cast(reviewer, item)
    voting.undo(reviewer)

    with pytest.raises(Stale):
        cast(reviewer, item)


def test_undo_takes_back_the_latest_vote_first(tenant, reviewer):
    first, second = build.case(tenant), build.case(tenant)
    cast(reviewer, first)
    cast(reviewer, second)

    assert [voting.undo(reviewer)[0].item for _ in range(2)] == [second, first]


def test_undo_is_too_late_after_the_window_even_before_the_worker_comes(tenant, reviewer):
    vote = cast(reviewer, build.case(tenant))
    Vote.objects.update(effective_at=timezone.now())

    assert voting.undo(reviewer, [vote.pk]) == []


def test_nobody_can_undo_a_colleagues_vote(tenant, reviewer, manager):
    vote = cast(reviewer, build.case(tenant))

    assert voting.undo(manager, [vote.pk]) == []


def test_a_vote_beats_rival_decisions(tenant, reviewer, colleague):
    item = build.case(tenant)
    cast(reviewer, item)

    with pytest.raises(BeingDecided):
        cast(colleague, item, "reject")
    with pytest.raises(BeingDecided):
        build.decided(item, "reject")


def test_a_vote_beats_expiry(tenant, reviewer):
    item = build.case(tenant)
    cast(reviewer, item)
    build.overdue(item)

    assert not expiry.sweep()
    window_passes()
    assert build.fresh(item).status == "approved"


def test_an_overdue_item_cannot_be_decided_before_the_sweep(tenant, reviewer):
    item = build.overdue(build.case(tenant))

    with pytest.raises(WrongState, match="already expired"):
        cast(reviewer, item)
    with pytest.raises(WrongState, match="already expired"):
        build.decided(item)


def test_withdrawal_cancels_a_vote_and_its_owner_is_told_until_they_dismiss_it(tenant, reviewer):
    item = build.case(tenant)
    cast(reviewer, item, edit="Private edit", reason="Private reason")
    deciding.withdraw(item, by=build.PROGRAM)
    window_passes()

    assert build.fresh(item).status == "withdrawn"
    told = voting.cancelled(reviewer)
    assert [(vote.cause, vote.edit, vote.reason) for vote in told] == [("withdrawn", "", "")]
    assert voting.cancelled(reviewer) == told
    voting.dismiss(reviewer, [told[0].pk])
    assert voting.cancelled(reviewer) == []


def test_a_new_challenger_cancels_a_vote_and_reopens_the_line(tenant, reviewer):
    item = build.conflict(tenant)
    cast(reviewer, item, "challenger")
    build.conflict(tenant, "Alice", "Carol")
    window_passes()

    assert [vote.cause for vote in voting.cancelled(reviewer)] == ["changed"]
    assert leases.next_item(reviewer) == item


def test_a_vote_by_someone_who_lost_their_role_meanwhile_has_no_effect(tenant, reviewer, colleague):
    item = build.case(tenant)
    cast(reviewer, item)
    reviewer.delete()
    window_passes()

    assert leases.next_item(colleague) == item


def test_viewers_and_other_tenants_cannot_vote(tenant, viewer, outsider):
    item = build.case(tenant)

    with pytest.raises(Forbidden):
        cast(viewer, item)
    with pytest.raises(NotFound):
        cast(outsider, item)


def test_one_of_several_challengers_must_be_named(tenant, reviewer):
    build.conflict(tenant)
    item = build.conflict(tenant, "Alice", "Carol")
    stranger = build.conflict(tenant, subject="globex").adjudications.get()

    for winner in (None, stranger.pk):
        with pytest.raises(Invalid, match="challenger"):
            cast(reviewer, item, "challenger", winner=winner)


def test_only_a_preset_reason_goes_in_the_ledger(tenant, reviewer):
    cast(reviewer, build.case(tenant), "reject", reason="Against policy")
    cast(reviewer, build.case(tenant), "reject", reason="Names Jo Bloggs")
    window_passes()

    stored = Decision.objects.order_by("item").values_list("reason", "note__text")
    assert list(stored) == [("Against policy", None), ("", "Names Jo Bloggs")]


def test_an_edit_is_what_is_released_and_the_original_is_kept(tenant, reviewer):
    item = build.case(tenant, "90 days")
    cast(reviewer, item, edit="30 days")
    assert build.fresh(item).case.text == "90 days"
    window_passes()

    assert release(item) == "30 days"
    assert build.fresh(item).case.candidate_text == "90 days"
    actions = Decision.objects.order_by("sequence").values_list("action", flat=True)
    assert list(actions) == ["edit", "approve", "release"]


@pytest.mark.parametrize(
    ("candidate", "typed", "released"),
    [("a\r\nb\nc", "a\nb\nc", "a\r\nb\nc"), ("a\r\nb", "a\nc", "a\r\nc"), ("a\nb", "a\nc", "a\nc")],
)
def test_an_edit_keeps_the_texts_own_line_breaks(tenant, reviewer, candidate, typed, released):
    item = build.case(tenant, candidate)
    cast(reviewer, item, edit=typed)
    window_passes()

    assert release(item) == released


@pytest.mark.parametrize("edit", ['{"amount": 5', "[5]", '{"amount": NaN}', " "])
def test_a_tool_calls_arguments_must_stay_a_json_object(tenant, reviewer, edit):
    item = build.case(tenant, '{"amount": 50}', context={"tool": {"name": "pay"}})

    with pytest.raises(Invalid, match="edit"):
        cast(reviewer, item, edit=edit)


def test_a_mirrored_case_cannot_be_edited(tenant, reviewer):
    with pytest.raises(Mirrored):
        cast(reviewer, build.case(tenant, bridge="file"), edit="Other")


def test_a_producer_can_narrow_the_choices_but_not_rule_out_rejection(tenant, reviewer):
    item = build.case(tenant, context={"actions": ["approve"]})

    for refused in ({"action": "request_retry"}, {"edit": "Other"}):
        with pytest.raises(Invalid):
            cast(reviewer, item, **refused)
    assert cast(reviewer, item, "reject").action == "reject"


def test_where_only_editing_is_allowed_an_unchanged_text_is_not_an_edit(tenant, reviewer):
    item = build.case(tenant, "Same", context={"actions": ["edit"]})

    with pytest.raises(Invalid):
        cast(reviewer, item, edit="Same")
    assert cast(reviewer, item, edit="Changed").edit == "Changed"


@pytest.mark.parametrize(
    "choice",
    [
        {"reason": "Do not say:  REFUNDS are possible\nfor 90 days."},
        {"metadata": {"was": "Refunds are possible for 90 days."}},
        {"metadata": {"Refunds are possible for 90 days.": "wrong"}},
    ],
)
def test_a_retry_request_cannot_carry_the_whole_candidate(tenant, reviewer, choice):
    with pytest.raises(Invalid, match="without pasting"):
        cast(reviewer, build.case(tenant), "request_retry", **choice)


def test_a_short_candidate_may_appear_in_a_reason_by_chance(tenant, reviewer):
    vote = cast(reviewer, build.case(tenant, "No"), "request_retry", reason="No evidence")

    assert vote.reason == "No evidence"
