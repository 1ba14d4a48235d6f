import json
import logging
import sqlite3
import subprocess
import sys
from contextlib import closing
from io import StringIO

import pytest
from django.db import OperationalError
from django.test import Client

from reviewqueue.domain.team import invitations
from reviewqueue.logs import JSONFormatter
from tests.support import payloads
from tests.support.api import Api

PRIVATE = "penicillin"

pytestmark = pytest.mark.django_db


@pytest.fixture
def log(caplog):
    """`log()` is what the server would have written at its most talkative."""
    caplog.set_level(logging.INFO, "reviewqueue")
    handler = logging.StreamHandler(StringIO())
    handler.setFormatter(JSONFormatter())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def join_failing_with(error, monkeypatch):
    def find(secret):
        raise error

    monkeypatch.setattr(invitations, "find", find)
    return Client(raise_request_exception=False).get(f"/join/{PRIVATE}/?q={PRIVATE}")


def test_a_request_is_logged_by_its_route_under_the_id_that_its_answer_carries(log, client):
    answer = client.get("/t/acme/items/7/", HTTP_X_REQUEST_ID="chosen by the client")

    (record,) = log()
    assert record.items() >= {
        ("request_id", answer["X-Request-ID"]),
        ("method", "GET"),
        ("route", "/t/<slug:tenant>/items/<int:pk>/"),
        ("status", 302),
        ("client", "127.0.0.1"),
    }
    assert record["request_id"] not in {"chosen by the client", client.get("/")["X-Request-ID"]}


def test_no_address_header_or_body_reaches_the_log(log, tenant):
    strict, api = Client(enforce_csrf_checks=True), Api(tenant)
    answers = [
        strict.get(f"/{PRIVATE}?q={PRIVATE}"),
        strict.get(f"/reset/{PRIVATE}/", HTTP_HOST=f"{PRIVATE}.example"),
        strict.post(f"/join/{PRIVATE}/", HTTP_ORIGIN=f"https://{PRIVATE}.example"),
        strict.get("/api/v1/cases", HTTP_AUTHORIZATION=f"Bearer {PRIVATE}"),
        strict.get("/api/v1/cases", HTTP_AUTHORIZATION=f"Basic {PRIVATE}"),
        api.post("/cases", payloads.case(PRIVATE, case_id=PRIVATE)),
        api.post("/cases", payloads.case(PRIVATE, priority=PRIVATE)),
        api.get(f"/cases/{PRIVATE}", include_candidate=True),
    ]

    statuses = [record["status"] for record in log() if "status" in record]
    assert statuses == [a.status_code for a in answers] == [404, 400, 403, 401, 401, 201, 422, 403]
    assert PRIVATE not in str(log())


def test_a_failure_is_logged_with_its_place_but_not_its_message(log, monkeypatch):
    answer = join_failing_with(KeyError(PRIVATE), monkeypatch)

    failure, _ = log()
    assert (answer.status_code, failure["request_id"]) == (500, answer["X-Request-ID"])
    assert (failure["error"], failure["route"]) == ("KeyError", "/join/<slug:secret>/")
    assert "links.py" in failure["traceback"]
    assert PRIVATE not in str(log())


def test_an_outage_is_logged_as_its_cause_without_the_databases_details(log, monkeypatch):
    answer = join_failing_with(OperationalError(f"no space\nCONTEXT: {PRIVATE}"), monkeypatch)

    assert (answer.status_code, log()[0]["message"]) == (
        503,
        "The database is unavailable: no space",
    )
    assert PRIVATE not in str(log())


def test_sqlites_complaint_about_a_damaged_cell_is_logged_without_the_cell(log, monkeypatch):
    with closing(sqlite3.connect(":memory:")) as database, pytest.raises(sqlite3.Error) as raised:
        database.execute("SELECT CAST(? AS TEXT) AS cell", [PRIVATE.encode() + b"\xff"]).fetchall()

    join_failing_with(OperationalError(*raised.value.args), monkeypatch)

    assert "column 'cell'" in str(log())
    assert PRIVATE not in str(log())


CRASHING = """
import sys, threading, django
django.setup()
from reviewqueue.__main__ import main
from reviewqueue.management import base

def fail(*_):
    raise KeyError(sys.stdin.readline())

def fail_twice(*_, **__):
    (thread := threading.Thread(target=fail)).start()
    thread.join()
    fail()

base.DataCommand.execute = fail_twice
main()
"""


def test_what_nothing_catches_is_logged_without_its_message(site):
    program = [sys.executable, "-c", CRASHING, "worker"]
    crashed = subprocess.run(
        program, env=site.env, input=f"{PRIVATE}\n" * 2, capture_output=True, text=True
    )

    assert PRIVATE not in crashed.stderr
    errors = [json.loads(line)["error"] for line in crashed.stderr.splitlines()]
    assert (crashed.returncode, errors) == (1, ["KeyError", "KeyError"])


def test_line_breaks_and_terminal_codes_stay_inside_their_record(log):
    text = 'one\n{"level": "forged"}\r\u2028\x85\x1b[2J'

    logging.getLogger("reviewqueue.test").warning("%s", text)

    assert [record["message"] for record in log()] == [text]


def test_a_librarys_arguments_are_left_out(log):
    logging.getLogger("library").error("Cannot reach %s", f"https://hooks.example/{PRIVATE}")

    assert [record["message"] for record in log()] == ["Cannot reach %s"]
