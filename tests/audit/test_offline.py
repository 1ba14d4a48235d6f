"""`reviewqueue-client verify`, on the server's real exports."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import SYSTEM
from reviewqueue.domain.audit import checkpoints
from reviewqueue.domain.audit.formats import Format
from reviewqueue.models import EventType
from reviewqueue_client.cli import main
from tests.audit.test_exporting import export


@pytest.fixture
def lines(tenant):
    """An opening, four entries and a closing."""
    for _ in range(4):
        ledger.record(tenant, EventType.PAUSED, SYSTEM)
    return export(tenant).decode().splitlines()


@pytest.fixture
def verify(tmp_path):
    def verify(lines, checkpoint=None, encoding="utf-8"):
        (tmp_path / "export").write_bytes("\n".join(lines).encode(encoding))
        (tmp_path / "kept").write_text(json.dumps(checkpoint))
        options = [f"--checkpoint={tmp_path / 'kept'}"] if checkpoint else []
        arguments = ["verify", str(tmp_path / "export"), *options]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return result.exit_code, result.output

    return verify


def test_an_export_verifies_as_windows_saves_it_too(tenant, lines, verify):
    code, said = verify(lines)
    assert (code, said.split()[-1]) == (0, ledger.hash_at(tenant, 4))
    assert verify([f"{line}\r\n" for line in lines], encoding="utf-8-sig") == (code, said)


@pytest.mark.parametrize(
    ("order", "found"),
    [
        ([0, 1, 3, 4, 5], "should be entry 2"),
        ([0, 1, 3, 2, 4, 5], "should be entry 2"),
        ([0, 1, 2, 2, 3, 4, 5], "should be entry 3"),
        ([0, 1, 2, 3, 5], "cut off"),
        ([0, 1, 2, 3, 4], "cut short"),
        ([0, 1, 2, 3, 4, 5, 4], "after the closing"),
        ([1, 2, 3, 4, 5], "not the opening"),
        ([], "not the opening"),
    ],
)
def test_a_line_that_is_missing_moved_or_added_is_caught(lines, verify, order, found):
    code, said = verify([lines[index] for index in order])
    assert (code, found in said) == (1, True), said


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ('"actor":"ana"', "entry 2, does not match its hash"),
        ('"actor":"\\ud800"', "entry 2, does not match its hash"),
        ('"actor":"system","approved_by":"ana"', "does not have the fields"),
        ('"actor":"ana","actor":"system"', "not one JSON object"),
    ],
)
def test_an_edited_entry_is_named(lines, verify, new, found):
    lines[2] = lines[2].replace('"actor":"system"', new)
    code, said = verify(lines)
    assert (code, "Line 3" in said, found in said) == (1, True, True), said


@pytest.mark.parametrize("sequence", [0, 2, 4])
def test_an_export_must_pass_through_a_checkpoint(tenant, lines, verify, sequence):
    kept = checkpoints.at(tenant, sequence).as_json()
    assert verify(lines, kept)[0] == 0
    for change in ({"hash": "f" * 64}, {"sequence": 5}, {"tenant": "globex"}):
        code, said = verify(lines, kept | change)
        assert (code, "checkpoint" in said) == (1, True), said


def test_another_sort_of_file_gets_one_line_that_says_why(tenant, lines, verify):
    table = export(tenant, Format.CSV).decode().splitlines()
    for (code, said), why in (
        (verify(table), "JSON Lines"),
        (verify(lines, None, "utf-16"), "UTF-8"),
    ):
        assert (code, said.count("\n"), why in said) == (1, 1, True)


def test_the_documented_example_verifies(verify):
    manual = (Path(__file__).parents[2] / "docs" / "auditing.md").read_text()
    example = re.search(r"```jsonl\n(.*?)```", manual, re.DOTALL)[1]
    assert verify(example.splitlines())[0] == 0
