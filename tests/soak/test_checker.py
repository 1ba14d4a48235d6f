from collections import Counter

import pytest

from tests.soak import checker
from tests.soak.journal import PLAIN, QUORUM, Journal
from tests.soak.report import Report
from tests.soak.state import EngineCase, Entry, Tampering
from tests.soak.story import GONE, HELD, OLD, OTHER, SUBJECT, Story

TWICE_DECIDED = {"mirrored": EngineCase("rejected", ["approve", "reject"])}
APPROVED = {"mirrored": EngineCase("approved", ["approve"])}

# For each fact that the checker states, something that makes it false.
FAULTS = {
    checker.one_outcome: {
        "an item is decided once and released at most once": lambda s: s.items[
            "paid"
        ].history.append(Entry(5, "release")),
        "its status is where its history ends": lambda s: s.item("paid", status="approved"),
        "a quorum is two different people": lambda s: s.entry("paid", 2, actor="ana"),
        "one request to decide wins": lambda s: s.add("decide", meant={"key": "another"}),
        "one request to release wins": lambda s: s.change("rival", status=200),
        "a status that was told is true": lambda s: s.change("poll", answer={"status": "rejected"}),
        "director-ai is given one decision": lambda s: s.found(engine_cases=TWICE_DECIDED),
    },
    checker.only_what_was_approved: {
        "what is released was approved": lambda s: s.change("release", item="late"),
        "it is the text that each approver saw": lambda s: s.calls["edit"].meant.update(text=HELD),
        "nothing expires early": lambda s: s.entry("late", 0, at=9),
        "no side is picked for nobody": lambda s: s.item("late", verdicts={"i": "Deny"}),
        "a choice after the deadline is refused": lambda s: s.add("decide", item="late", began=12),
    },
    checker.no_approving_own_work: {
        "the default token can neither decide nor read": lambda s: s.change(
            "overreach", status=200
        ),
        "it gets held text by release alone": lambda s: s.change("poll", private={HELD}),
        "no choice on record is a producer's": lambda s: s.entry("line", 0, via="bot"),
    },
    checker.private_text_stays: {
        "an answer holds no other tenant's text": lambda s: s.change("approve", private={OTHER}),
        "auditors' pages and metrics hold none": lambda s: s.change("audit", private={HELD}),
        "an error holds none": lambda s: s.change("rival", private={HELD}),
        "a page's title holds none": lambda s: s.change("approve", answer={"title": HELD}),
        "another tenant's item is not found": lambda s: s.change("stray", status=403),
        "logs, webhooks and the ledger hold none": lambda s: s.found(public={"log": HELD.upper()}),
    },
    checker.history_only_grows: {
        "a ledger has no gap": lambda s: s.state.ledgers[PLAIN].pop(1),
        "its head before a kill is still in it": lambda s: s.state.ledgers[QUORUM].pop(3),
        "the feed gave every decision once, in order": lambda s: s.entry("line", 0, actor="eve"),
        "verify_audit finds it intact": lambda s: s.found(audit_problem="Entry 2 was changed."),
        "the database refuses to change it": lambda s: s.state.tampering.refused.update(
            DELETE=False
        ),
        "a change behind its back is detected": lambda s: s.found(tampering=Tampering({}, False)),
    },
    checker.acknowledged_is_durable: {
        "a case that was accepted is kept": lambda s: s.items.pop("paid"),
        "a request that was granted is on record": lambda s: s.items["paid"].history.pop(),
        "one that was refused is not": lambda s: s.change("decide", status=409),
        "a vote that was accepted takes effect": lambda s: s.items["paid"].history.pop(1),
        "a vote that was undone has no effect": lambda s: s.entry("paid", 2, reason="oops"),
        "a vote that was refused has no effect": lambda s: s.change("approve", status=409),
        "a repeated request gets the same answer": lambda s: s.change("again", status=409),
        "a choice on record was made": lambda s: s.calls.pop("reject"),
        "however often it was sent, it counts once": lambda s: s.entry("paid", 2, reason="fixed"),
        "a webhook is signed": lambda s: s.state.webhooks.append(("forged", None)),
        "webhooks tell each step, under one id": lambda s: s.state.webhooks.pop(),
    },
    checker.engine_believes_the_choice: {
        "the bridges mirror everything": lambda s: s.found(unmirrored={"j"}),
        "every verdict is applied or shown as failed": lambda s: s.item("line", delivery="waiting"),
        "director-ai holds the decision": lambda s: s.found(engine_cases=APPROVED),
        "mempill believes the chosen value": lambda s: s.state.beliefs.update(a=OLD),
    },
    checker.erased_text_is_gone: {
        "what was asked for is erased, and no more": lambda s: s.item("gone", erased=0),
        "it is neither decided nor released afterwards": lambda s: s.item("gone", erased=6),
        "no later answer holds it": lambda s: s.change("see gone", began=21),
        "what was kept can be found in the tables": lambda s: s.state.stored["tables"].clear(),
        "what was kept can be found in the files": lambda s: s.state.stored["files"].clear(),
        "it is not in the database's tables": lambda s: s.state.stored["tables"].add(SUBJECT),
        "it is not in the database's files": lambda s: s.state.stored["files"].add(GONE),
    },
    checker.notifications_are_discreet: {
        "a notification holds no private text": lambda s: s.found(notifications=[(QUORUM, HELD)]),
        "it is about its channel's tenant alone": lambda s: s.found(
            notifications=[(PLAIN, "/t/bank/items/1/")]
        ),
    },
    checker.no_errors: {
        "no answer is a server error": lambda s: s.change("rival", status=500),
        "a request that only erasure can overtake succeeds": lambda s: s.change(
            "audit", status=404
        ),
        "only a contested line's verdict or an erased approval fails": lambda s: s.item(
            "line", delivery="failed"
        ),
        "the queue empties": lambda s: s.item("paid", status="pending"),
    },
}


def false_in(story, check):
    return {fact for fact, holds, _ in check(story.journal, story.state) if not holds}


@pytest.mark.parametrize("check", checker.GUARANTEES.values())
def test_a_sound_run_passes_and_each_fact_about_it_has_a_fault_here(check):
    story = Story()

    assert false_in(story, check) == set()
    assert {fact for fact, *_ in check(story.journal, story.state)} <= FAULTS[check].keys()


@pytest.mark.parametrize(
    ("check", "fact"), [(check, fact) for check, faults in FAULTS.items() for fact in faults]
)
def test_a_doctored_run_is_rejected(check, fact):
    FAULTS[check][fact](story := Story())

    assert fact in false_in(story, check)


def test_an_engine_may_believe_otherwise_if_the_dashboard_says_so():
    story = Story()
    story.state.beliefs["a"] = OLD
    story.item("line", delivery="failed")

    assert false_in(story, checker.engine_believes_the_choice) == set()


def test_a_vote_may_be_cancelled_by_an_edit_but_not_by_expiry():
    story = Story()
    story.add("approve", meant={"reason": "before the edit"})
    assert false_in(story, checker.acknowledged_is_durable) == set()

    story.change("added", item="late")
    assert false_in(story, checker.acknowledged_is_durable) == {
        "a vote that was accepted takes effect"
    }


def test_an_erased_subject_may_stay_in_a_later_conflict():
    story = Story()
    story.state.stored["tables"].add(SUBJECT)
    story.item("late", subject=SUBJECT)

    assert false_in(story, checker.erased_text_is_gone) == set()


def test_an_erased_case_must_still_have_gone_out_as_its_approvers_saw_it():
    story = Story()
    story.add("release", item="gone", answer={"text": HELD})

    assert false_in(story, checker.only_what_was_approved) == {
        "it is the text that each approver saw"
    }


def test_a_choice_that_was_in_time_may_be_repeated_after_the_deadline():
    story = Story()
    story.change("decide", item="late", began=9)
    story.add("decide", began=12)

    assert false_in(story, checker.only_what_was_approved) == set()


def test_a_report_names_the_guarantee_and_the_fact_that_broke():
    story = Story()
    story.change("poll", private={HELD})

    report = Report(story.journal, story.state, Counter())

    assert report.problems[0] == "Broken: 3. A producer cannot approve its own work"
    assert "False 1 times: it gets held text by release alone" in str(report)


def test_a_run_in_which_nothing_happened_fails():
    state = Story().state
    state.items.clear()

    problems = Report(Journal(), state, Counter()).problems

    assert "Nothing was checked: 2. Only what was approved goes out" in problems
    assert "There were no releases" in problems
