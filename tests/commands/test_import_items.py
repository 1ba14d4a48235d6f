import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from reviewqueue.models import Case, Item
from tests.support import payloads

LINES = [
    json.dumps(each, ensure_ascii=False)
    for each in (payloads.case("Grüße\u2028zwei"), payloads.row(), payloads.case(case_id="c"))
]


def run(file, stderr=None):
    out = StringIO()
    call_command("import_items", "acme", file, stdout=out, stderr=stderr)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES) + "\n",
        "\ufeff" + "\r\n".join(LINES),
        "\n\n" + "\n \t\n".join(LINES) + "\n\n",
        "\r".join(LINES),
    ],
    ids=["clean", "BOM and CRLF", "blank lines", "CR"],
)
def test_a_file_as_people_save_it_imports_once(tenant, tmp_path, content):
    file = tmp_path / "items.jsonl"
    file.write_bytes(content.encode())

    assert run(file) == "Imported 3; 0 already here.\n"
    assert run(file) == "Imported 0; 3 already here.\n"
    assert Case.objects.filter(candidate_text="Grüße\u2028zwei").count() == 1


def test_each_bad_line_is_named_and_the_rest_are_imported(tenant, tmp_path):
    bad = [
        b"{oops",
        b'{"candidate_text": "x"}',
        b"[1]",
        b'{"candidate_text": "caf\xe9"}',
        json.dumps(payloads.case(tenant_id="globex")).encode(),
        json.dumps(payloads.case() | {"\x1b[2J": 1}).encode(),
        b"[" * 100_000,
    ]
    file, errors = tmp_path / "items.jsonl", StringIO()
    file.write_bytes(b"\n".join([LINES[1].encode(), *bad, LINES[2].encode()]))

    with pytest.raises(CommandError, match="7 could not be imported"):
        run(file, errors)

    starts = [
        "line 2: is not valid JSON at column 2",
        "line 3: evidence_refs: Field required",
        "line 4: must be a JSON object",
        "line 5: is not UTF-8 text",
        "line 6: tenant_id: is not the id of acme",
        "line 7: \\x1b[2J: Extra inputs",
        "line 8: JSON may nest at most 64",
    ]
    lines = errors.getvalue().splitlines()
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert Item.objects.count() == 2


def test_a_missing_or_empty_file_is_an_error(tenant, tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        run(tmp_path / "nothing")
    (tmp_path / "empty").touch()
    with pytest.raises(CommandError, match="holds no items"):
        run(tmp_path / "empty")
