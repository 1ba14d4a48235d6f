import sqlite3
from contextlib import closing
from datetime import datetime
from io import StringIO

import director_ai
import pytest
from django.core.management import CommandError, call_command

from reviewqueue.models import Decision, Item
from tests.support import build
from tests.support.api import Api


@pytest.fixture
def file(tmp_path):
    return tmp_path / "review.db"


@pytest.fixture
def theirs(file):
    with closing(director_ai.HumanReviewQueue(file)) as queue:
        for name in ("pending", "approved", "released", "retry"):
            queue.enqueue_case(
                candidate_text=f"Text {name}",
                evidence_refs=["kb://1"],
                case_id=name,
                tenant_id="acme",
                metadata={"n": "1"},
                safety_event={"hook_id": "h"},
            )
        for name in ("approved", "released"):
            queue.decide(name, reviewer_id="ana", action="approve", reason="Checked")
        queue.release("released", reviewer_id="ben", release_id="rel-1")
        queue.decide("retry", reviewer_id="ana", action="request_retry", metadata={"budget": "2"})
        yield queue


def run(file, *options, stderr=None):
    out = StringIO()
    call_command("import_director_ai", file, *options, stdout=out, stderr=stderr)
    return out.getvalue()


def errors_of(file, *options):
    errors = StringIO()
    with pytest.raises(CommandError, match="could not be imported"):
        run(file, *options, stderr=errors)
    return errors.getvalue()


def seconds(stamp):
    return pytest.approx(datetime.fromisoformat(stamp).timestamp(), abs=1e-5)


def test_ids_statuses_times_and_reviewers_are_kept(tenant, theirs, file):
    assert run(file) == "Imported 4; 0 already here.\n"

    api = Api(tenant)
    for case in theirs.list_cases():
        ours = api.get(f"/cases/{case.case_id}").json()
        assert (ours["status"], ours["release_id"]) == (case.status, case.release_id)
        assert (case.created_at, case.updated_at) == (
            seconds(ours["created_at"]),
            seconds(ours["updated_at"]),
        )
        decisions = api.get(f"/cases/{case.case_id}/decisions").json()["items"]
        assert [
            (d.decision_id, d.reviewer_id, d.timestamp) for d in theirs.decisions(case.case_id)
        ] == [(d["decision_id"], d["reviewer_id"], seconds(d["decided_at"])) for d in decisions]
    assert api.get("/cases/retry/retry-payload").json() == theirs.retry_payload("retry")
    assert set(Decision.objects.values_list("actor_type", flat=True)) == {"imported"}
    call_command("verify_audit", stdout=StringIO(), stderr=StringIO())


def test_an_approved_case_can_be_released_afterwards_and_a_rerun_changes_nothing(
    tenant, theirs, file
):
    run(file)

    released = Api(tenant).post("/cases/approved/release", {"reviewer_id": "a", "release_id": "r"})

    assert released.json() == {"text": "Text approved"}
    assert run(file) == "Imported 0; 4 already here.\n"
    assert Decision.objects.count() == 5


def test_a_rerun_brings_decisions_made_in_the_file_since(tenant, theirs, file):
    run(file)
    theirs.decide("pending", reviewer_id="ana", action="reject")

    run(file)

    assert Item.objects.get(public_id="pending").status == "rejected"


def test_a_case_decided_in_both_places_is_reported(tenant, theirs, file):
    run(file)
    theirs.decide("pending", reviewer_id="ana", action="approve")
    build.decided(Item.objects.get(public_id="pending"), "reject")

    assert (
        errors_of(file)
        == "case pending: It has been decided in both places; here it is rejected.\n"
    )


def test_a_dry_run_changes_nothing(tenant, theirs, file):
    assert run(file, "--dry-run") == "Would import 4; 0 already here.\n"
    assert not Item.objects.exists()


def test_whose_case_it_is_is_never_guessed(tenant, theirs, file):
    for name, owner in (("blank", ""), ("strange", "initech")):
        theirs.enqueue_case(candidate_text="T", evidence_refs=["r"], case_id=name, tenant_id=owner)

    assert "case blank: it names no tenant" in errors_of(file)
    assert errors_of(file, "--tenant=acme").startswith(
        "case strange: no tenant has the id 'initech'"
    )
    assert Item.objects.count() == 5


def test_a_status_without_the_decision_behind_it_is_not_trusted(tenant, theirs, file):
    with closing(sqlite3.connect(file)) as raw, raw:
        raw.execute("UPDATE human_review_cases SET status = 'approved' WHERE case_id = 'pending'")

    assert (
        errors_of(file) == "case pending: its decisions leave it pending, which is not its status\n"
    )


def test_a_wrong_path_is_an_error_and_creates_nothing(tenant, file):
    with pytest.raises(CommandError, match="No such file"):
        run(file)
    assert not file.exists()
    file.write_text("not a database")
    with pytest.raises(CommandError, match="is not a director-ai review queue"):
        run(file)


@pytest.mark.parametrize("cell", ["CAST(x'736563726574ff' AS TEXT)", "x'736563726574'"])
def test_a_cell_that_is_not_text_costs_only_its_case_and_is_not_quoted(tenant, theirs, file, cell):
    with closing(sqlite3.connect(file, isolation_level=None)) as source:
        source.execute(f"UPDATE human_review_cases SET candidate_text = {cell} WHERE rowid = 1")

    errors = errors_of(file)

    assert errors.startswith("case pending: case.candidate_text: must")
    assert ("secret" in errors, Item.objects.count()) == (False, 3)
