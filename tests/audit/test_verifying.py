from contextlib import contextmanager
from datetime import datetime

import pytest
from django.db import connection, transaction
from django.utils import timezone

from reviewqueue.domain import digests, ledger, mirroring, releasing
from reviewqueue.domain.actors import OPERATOR, SYSTEM
from reviewqueue.domain.audit import checkpoints, erasable, erasing, replaying, verifying
from reviewqueue.domain.audit.erasing import Criteria
from reviewqueue.domain.refusals import Altered
from reviewqueue.models import Action, Adjudication, Case, EventType, Item, LedgerEntry, Line, Note
from tests.audit.story import problem
from tests.support import build

BEFORE_CHRIST = "(at || ' BC')" + ("::timestamptz" if connection.vendor == "postgresql" else "")


@pytest.fixture(autouse=True)
def several_batches(monkeypatch):
    monkeypatch.setattr(verifying, "BATCH", 7)


@contextmanager
def undone():
    """Lets many changes share one story, which is slow to tell."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def rechain(tenant):
    """What someone with the database and the documentation can do."""
    previous = ledger.GENESIS
    for entry in tenant.ledger.order_by("sequence"):
        entry.hash = previous = ledger.chain_hash(previous, tenant, entry)
        entry.save()


def test_an_honest_history_verifies_and_reports_its_progress(tenant, story, other_tenant):
    build.decided(build.case(other_tenant))
    done = []
    result = verifying.verify(tenant, [checkpoints.now(tenant)], by=OPERATOR, progress=done.append)
    assert (result.problem, result.sequence) == ("", tenant.ledger.count())
    assert sum(done) == tenant.ledger.count() + len(story)


def test_a_checkpoint_stays_good_as_the_chain_grows(tenant):
    kept = [checkpoints.now(tenant)]
    for _ in range(2):
        build.decided(build.case(tenant))
        kept.append(checkpoints.now(tenant))
    assert problem(tenant, *kept) == ""


def test_a_time_verifies_whatever_its_fraction_or_year(tenant):
    for at in ("2027-01-02T03:04:05Z", "2027-01-02T23:04:05.120Z", "0099-01-02T03:04:05+02:00"):
        draft = ledger.draft(tenant, EventType.PAUSED, SYSTEM, at=datetime.fromisoformat(at))
        ledger.append(tenant, [draft])
    assert problem(tenant) == ""


@pytest.mark.parametrize("time", ["'infinity'", BEFORE_CHRIST])
def test_a_time_that_python_cannot_hold_is_named(tenant, unguarded, time):
    unguarded(f"UPDATE LEDGER SET at = {time} WHERE sequence = 3")
    assert problem(tenant).startswith("Entry 3 does not match")


def test_an_edit_of_any_column_is_caught(tenant, unguarded):
    entry = tenant.ledger.get(action="reject")
    edits = {"at": timezone.now(), "is_event": True, "item_id": None, "version": 9, "detail": [1]}
    for field in LedgerEntry._meta.concrete_fields:
        if (name := field.attname) not in {"id", "tenant_id", "sequence"}:
            tenant.ledger.filter(pk=entry.pk).update(**{name: edits.get(name, "x")})
            assert problem(tenant).startswith(f"Entry {entry.sequence} does not match"), name
            entry.save()


def test_a_deleted_entry_is_caught(tenant, unguarded):
    for sequence in (1, 5, 7, 8):
        with undone():
            unguarded(f"DELETE FROM LEDGER WHERE sequence = {sequence}")
            assert problem(tenant).startswith(f"Entry {sequence + 1} follows a gap")


def test_an_inserted_entry_is_caught_even_with_a_true_hash_of_its_own(tenant, unguarded):
    unguarded("UPDATE LEDGER SET sequence = sequence + 1000 WHERE sequence >= 5")
    unguarded("UPDATE LEDGER SET sequence = sequence - 999 WHERE sequence >= 5")
    forged = ledger.draft(tenant, EventType.PAUSED, SYSTEM, sequence=5).entry
    forged.hash = ledger.chain_hash(ledger.hash_at(tenant, 4), tenant, forged)
    forged.save()
    assert problem(tenant).startswith("Entry 6 does not match")


def test_an_entry_inserted_before_the_first_is_caught(tenant, story):
    ledger.draft(tenant, EventType.PAUSED, SYSTEM, sequence=0).entry.save()
    assert problem(tenant) == "Entry 0 was inserted."


def test_reordered_entries_are_caught(tenant, unguarded):
    for old, new in ((5, 1000), (6, 5), (1000, 6)):
        unguarded(f"UPDATE LEDGER SET sequence = {new} WHERE sequence = {old}")
    assert problem(tenant).startswith("Entry 5 does not match")


def test_a_cut_tail_needs_a_checkpoint_unless_it_held_a_decision(tenant, unguarded):
    ledger.record(tenant, EventType.PAUSED, SYSTEM)
    kept = checkpoints.now(tenant)
    unguarded(f"DELETE FROM LEDGER WHERE sequence = {kept.sequence}")
    assert problem(tenant) == ""
    assert "cut off" in problem(tenant, kept)
    unguarded(f"DELETE FROM LEDGER WHERE sequence = {kept.sequence - 1}")
    assert "its decisions leave it pending" in problem(tenant, checkpoints.now(tenant))


def test_a_rewritten_chain_is_caught_by_a_checkpoint(tenant, unguarded):
    kept = checkpoints.now(tenant)
    unguarded("UPDATE LEDGER SET actor = 'someone else' WHERE action = 'approve'")
    rechain(tenant)
    assert problem(tenant) == ""
    assert "rewritten" in problem(tenant, kept)


CHANGES = [
    ("rejected", Item, {"status": "approved"}, "its decisions leave it rejected"),
    ("pending", Item, {"status": "approved"}, "its decisions leave it pending"),
    ("released", Item, {"status": "approved"}, "its decisions leave it released"),
    ("released", Item, {"release_id": "other"}, "another release id"),
    ("approved", Item, {"public_id": "other"}, "another id"),
    ("approved", Item, {"evidence_refs": ["other"]}, "does not match its digest"),
    ("approved", Item, {"score": 0.99}, "does not match its digest"),
    ("approved", Case, {"candidate_text": "other"}, "does not match its digest"),
    ("approved", Case, {"edited_text": "other"}, "does not match its digest"),
    ("edited", Case, {"edited_text": ""}, "does not match its digest"),
    ("half agreed", Case, {"context": {}}, "does not match its digest"),
    ("rejected", Note, {"text": "other"}, "has a note"),
    ("rejected", Note, {"metadata": {}}, "has a note"),
    ("rejected", Note, {"entry": None}, "has a note"),
    ("won", Line, {"subject": "other"}, "does not match its digest"),
    ("kept", Line, {"standing_ref": "other"}, "does not match its digest"),
    ("won", Adjudication, {"challenger_value": "other"}, "does not match its digest"),
    ("won", Adjudication, {"challenger_ref": "other"}, "does not match its digest"),
    ("won", Adjudication, {"verdict": "Deny"}, "'won-b', whose verdict"),
    ("won", Adjudication, {"verdict": "Affirm"}, "'won-a', whose verdict"),
    ("open", Adjudication, {"verdict": "Affirm"}, "whose verdict"),
    ("won", Adjudication, {"verdict": "", "settled_elsewhere": True}, "wrongly taken off"),
]


def test_a_changed_item_is_named(tenant, story):
    for name, model, change, found in CHANGES:
        item = story[name]
        with undone():
            model.objects.filter(**{"pk" if model is Item else "item": item.pk}).update(**change)
            said = problem(tenant)
        assert (f"(#{item.pk})" in said, found in said) == (True, True), (name, change, said)


@pytest.mark.parametrize("name", ["approved", "pending"])
def test_swapped_text_is_caught_even_with_a_new_digest(tenant, story, name):
    item = story[name]
    item.case.candidate_text = "other"
    item.case.save()
    Item.objects.filter(pk=item.pk).update(digest=digests.of_case(item, item.case))
    assert "other than what the ledger records" in problem(tenant)


def test_an_item_that_was_deleted_is_caught(tenant, story, unguarded):
    unguarded(f"DELETE FROM reviewqueue_item WHERE id = {story['approved'].pk}")
    assert "an item that was deleted" in problem(tenant)


@pytest.mark.parametrize(
    "damage", ["UPDATE reviewqueue_case SET context = '{'", "DELETE FROM reviewqueue_case"]
)
def test_a_row_that_cannot_be_read_is_named(tenant, story, unguarded, damage):
    unguarded(f"{damage} WHERE item_id = {story['expired'].pk}")
    assert problem(tenant).startswith(f"Item 'expired' (#{story['expired'].pk}) has lost a value")


def test_bytes_that_are_not_text_are_named_and_not_quoted(tenant, story, unguarded):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite stores them")
    unguarded("UPDATE reviewqueue_case SET candidate_text = candidate_text || CAST(x'ff' AS TEXT)")
    assert problem(tenant).endswith("holds one that cannot be read.")


def test_an_erasure_cannot_be_faked(tenant, story):
    erasable.empty([story["released"].pk])
    Item.objects.filter(pk=story["released"].pk).update(erased_at=timezone.now())
    assert "is marked as erased, against what the ledger says" in problem(tenant)


def test_content_cannot_be_planted_in_an_erased_item(tenant, story):
    item = story["released"]
    erasing.erase(tenant, Criteria(id="released"), by=OPERATOR, newest=item.pk)
    Item.objects.filter(pk=item.pk).update(evidence_refs=["kb://invented"])
    assert "was erased, yet holds content" in problem(tenant)


def test_a_decision_made_between_two_of_its_queries_is_no_alarm(monkeypatch, tenant):
    waiting, read_notes = [build.case(tenant)], replaying._note_digests

    def decide_meanwhile(batch):
        if waiting:
            build.decided(waiting.pop())
        return read_notes(batch)

    monkeypatch.setattr(replaying, "_note_digests", decide_meanwhile)
    assert (problem(tenant), waiting) == ("", [])


def test_an_approval_filed_in_another_chain_is_caught_and_releases_nothing(tenant, other_tenant):
    item = build.case(tenant)
    ledger.append(other_tenant, [ledger.draft(other_tenant, Action.APPROVE, SYSTEM, item)])
    Item.objects.filter(pk=item.pk).update(status="approved")
    assert "not in its tenant's chain" in problem(tenant)
    with pytest.raises(Altered):
        releasing.release(item, by=build.PROGRAM, release_id="r")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's booleans are booleans")
def test_a_decision_hidden_by_a_flag_that_is_neither_true_nor_false_is_caught(tenant, unguarded):
    unguarded("UPDATE LEDGER SET is_event = 2 WHERE action = 'approve'")
    assert "was edited" in problem(tenant)


def test_a_plain_run_does_not_wipe_out_a_failed_checkpoint(tenant, unguarded):
    kept = checkpoints.now(tenant)
    unguarded("UPDATE LEDGER SET actor = 'someone else' WHERE action = 'approve'")
    rechain(tenant)
    assert problem(tenant, kept) == problem(tenant) != ""


def line_of_three(tenant):
    """Its first row is settled in the engine, and then a reviewer keeps the incumbent."""
    for handle in "abc":
        item = build.conflict(tenant, "Alice", handle, handle_id=handle, bridge="file")
    mirroring.row_settled_elsewhere(item.adjudications.first(), "denied", by=build.PROGRAM)
    return build.decided(item, "incumbent")


def test_a_decision_names_the_rows_that_were_no_longer_on_its_line(tenant):
    item = line_of_three(tenant)

    assert (item.ledger.get().detail, problem(tenant)) == ({"settled_elsewhere": ["a"]}, "")


@pytest.mark.parametrize(
    ("handle", "change"),
    [
        ("b", {"settled_elsewhere": True, "verdict": ""}),
        ("a", {"settled_elsewhere": False, "verdict": "Deny"}),
    ],
)
def test_a_losing_row_cannot_be_taken_off_a_decided_line_or_put_back(tenant, handle, change):
    line_of_three(tenant).adjudications.filter(handle_id=handle).update(**change)

    assert "wrongly taken off it, or put back" in problem(tenant)
