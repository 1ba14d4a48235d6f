import csv
import io
import json
import re
from datetime import UTC, date, datetime
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import OPERATOR, SYSTEM, Actor
from reviewqueue.domain.audit import erasing, evaluation, exporting, formats
from reviewqueue.domain.audit.erasing import Criteria
from reviewqueue.domain.audit.formats import Format
from reviewqueue.domain.periods import Period
from reviewqueue.models import ActorType, Event, EventType
from reviewqueue_client import verifying
from tests.audit.story import SECRET
from tests.support import build


def export(tenant, format=Format.JSONL, **period):
    return b"".join(exporting.of_the_chain(tenant, Period(**period), format, by=OPERATOR).chunks)


def lines_of(content):
    return [json.loads(line) for line in content.splitlines()]


def offline(tmp_path, content):
    (file := tmp_path / "audit.jsonl").write_bytes(content)
    return [each.sequence for each in verifying.verify(file)]


@pytest.fixture
def march(tenant):
    """Entries on these days, the fourth imported with its own time."""
    for day in (1, 10, 11, 2, 12, 20):
        at = datetime(2026, 3, day, 23, 59, 59, 999999, UTC)
        ledger.append(tenant, [ledger.draft(tenant, EventType.PAUSED, SYSTEM, at=at)])


def test_the_client_verifies_a_whole_export(monkeypatch, tmp_path, tenant, story, other_tenant):
    monkeypatch.setattr(exporting, "BATCH", 7)
    awkward = Actor('李 "\\ \u2028\x1b\x7f 😀', ActorType.TOKEN, "مرحبا")
    ledger.record(tenant, EventType.POLICY_CHANGED, awkward, z=[1.0, None], a={"é": 2**70})
    build.decided(build.case(other_tenant, case_id="theirs"))
    count, content = tenant.ledger.count(), export(tenant)
    assert offline(tmp_path, content) == [0, count]
    assert [word for word in (SECRET, "theirs") if word.encode() in content] == []


@pytest.mark.parametrize(
    ("since", "until", "ends"),
    [(10, 11, [1, 3]), (10, 12, [1, 5]), (None, 1, [0, 1]), (13, None, [5, 6]), (3, 9, [6, 6])],
)
def test_a_period_is_an_unbroken_stretch_of_the_chain(tmp_path, tenant, march, since, until, ends):
    days = {"since": since and date(2026, 3, since), "until": until and date(2026, 3, until)}
    assert offline(tmp_path, export(tenant, **days)) == ends


def test_an_export_is_on_the_record_before_it_is_read(tenant, march):
    exporting.of_the_chain(tenant, Period(date(2026, 3, 13)), Format.CSV, by=OPERATOR)
    detail = Event.objects.get(action="exported").detail
    assert detail == {"what": "chain", "entries": 1, "since": "2026-03-13"}


def test_csv_rows_name_their_opening_and_closing_hashes(tenant, march):
    ledger.record(tenant, EventType.PAUSED, Actor("=李", ActorType.TOKEN))
    content = export(tenant, Format.CSV, since=date(2026, 3, 12))
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    hashes = [ledger.hash_at(tenant, sequence) for sequence in (4, 5, 6, 7)]
    assert [(row["previous_hash"], row["hash"]) for row in rows] == list(pairwise(hashes))
    assert (content[:3], rows[-1]["actor"]) == (b"\xef\xbb\xbf", "'=李")


@given(st.text('=+-@＝;,"\t\r\n \u3000a1'))
@example("\t=1")
@example('a;"=1')
def test_no_cell_becomes_a_formula_whatever_a_spreadsheet_splits_on(text):
    chunks = formats.as_csv("x", ["a", "b"], [[{"a": "x", "b": text}]]).chunks
    table = b"".join(chunks).decode("utf-8-sig")
    for delimiter in ",;\t":
        rows = list(csv.reader(io.StringIO(table, newline=""), delimiter=delimiter))
        assert not [cell for row in rows for cell in row if re.match(r"\s*[-=+@＝]", cell)]
    _, (_, cell) = csv.reader(io.StringIO(table, newline=""))
    assert cell.replace("'", "") == text


def test_an_evaluation_set_holds_what_reviewers_decided_with_its_text(tenant, story, manager):
    erasing.erase(tenant, Criteria(id="agreed"), by=OPERATOR, newest=story["agreed"].pk)
    found = {it["id"]: it for it in lines_of(b"".join(evaluation.export(manager, Period()).chunks))}
    assert set(found) == {"released", "edited", "rejected", "approved", "won-a", "kept-a"}
    edited, won = found["edited"], found["won-a"]
    assert edited["candidate_text"] == f"Take {SECRET} daily."
    assert edited["edited_text"] == f"Avoid {SECRET}."
    assert found["rejected"]["decision"]["reason"] == SECRET
    assert won["decision"]["winner"] == "won-b"
    verdicts = [(row["challenger_value"], row["verdict"]) for row in won["rows"]]
    assert verdicts == [(f"a {SECRET}", "Deny"), (f"b {SECRET}", "Affirm")]
    event = Event.objects.get(action="exported")
    assert (event.actor, event.detail) == ("mia", {"what": "evaluation set"})


def test_an_evaluation_set_keeps_to_its_period(story, manager):
    assert b"".join(evaluation.export(manager, Period(until=date(2020, 1, 1))).chunks) == b""
