"""A damaged file gets one clean line for each fault, and what is whole in it is imported."""

import json
import sqlite3
from contextlib import closing, contextmanager, suppress
from io import StringIO

import director_ai
import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import verifying
from reviewqueue.domain.intake import AdjudicationSubmission, CaseSubmission
from reviewqueue.models import Adjudication, Case
from tests.properties import examples, json_values
from tests.support import payloads

AWKWARD = ["\0", "\x1b[2J", "a\nb", "", " ", "9" * 300, "0001-01-01T00:00:00+23:00", "[]", "NaN"]
odd = st.sampled_from([*AWKWARD, "\ud800", 10**30, -1e308, float("nan")]) | json_values
cells = st.sampled_from([*AWKWARD, b"\xff", b"{}", 1e308, -1, 7, float("inf"), '"\\ud800"'])


def spoiled(shape, whole):
    fields = st.sampled_from([*shape.model_fields, "\x1b]0;title\a"])
    return st.dictionaries(fields, odd, max_size=2).map(lambda d: json.dumps(whole | d).encode())


line = (
    spoiled(CaseSubmission, payloads.case())
    | spoiled(AdjudicationSubmission, payloads.row(handle_id="h"))
    | st.binary(max_size=20)
)


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def run(*arguments):
    """Returns what it printed. Anything but a CommandError would be a traceback."""
    out = StringIO()
    try:
        call_command(*arguments, stdout=out, stderr=out)
    except CommandError as error:
        print(error, file=out)
    assert out.getvalue().replace("\n", "").isprintable()
    return out.getvalue()


@examples(12)
@given(st.lists(line, max_size=6), json_values)
def test_no_line_of_a_file_harms_another(tenant, tmp_path, lines, value):
    file = tmp_path / "items.jsonl"
    whole = payloads.row(challenger=value, handle_id="whole", request_payload=None)
    file.write_bytes(b"\n".join([*lines, json.dumps(whole).encode()]))

    with rolled_back():
        run("import_items", "acme", file)

        assert repr(Adjudication.objects.get(handle_id="whole").challenger_value) == repr(value)
        assert "Imported 0;" in run("import_items", "acme", file)
        assert verifying.verify(tenant, [], by=OPERATOR).problem == ""


@pytest.fixture
def their_bytes(tmp_path):
    with closing(director_ai.HumanReviewQueue(tmp_path / "clean.db")) as queue:
        for name in ("damaged", "whole"):
            queue.enqueue_case(
                candidate_text=name, evidence_refs=["kb://1"], case_id=name, tenant_id="acme"
            )
            queue.decide(name, reviewer_id="ana", action="approve")
            queue.release(name, reviewer_id="ana", release_id="r")
    with closing(sqlite3.connect(tmp_path / "clean.db")) as database:
        database.execute("PRAGMA journal_mode = DELETE")
        return database.serialize()


@examples(12)
@given(st.sampled_from(["cases", "decisions"]), cells | st.none(), st.data())
def test_no_cell_of_a_review_db_harms_another_case(tenant, tmp_path, their_bytes, name, cell, data):
    file, table = tmp_path / "review.db", f"human_review_{name}"
    file.write_bytes(their_bytes)
    with closing(sqlite3.connect(file, isolation_level=None)) as source:
        columns = [row[1] for row in source.execute(f"PRAGMA table_info({table})")]
        column = data.draw(st.sampled_from(columns))
        value = data.draw(st.sampled_from(["?", "CAST(? AS TEXT)"]))
        with suppress(sqlite3.IntegrityError):
            source.execute(f"UPDATE {table} SET {column} = {value} WHERE rowid = 1", [cell])

    with rolled_back():
        run("import_director_ai", file)

        assert Case.objects.get(candidate_text="whole").item.status == "released"
        assert verifying.verify(tenant, [], by=OPERATOR).problem == ""
