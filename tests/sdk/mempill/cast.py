"""An agent with a real engine, and a reviewer who works through the API."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import mempill
import pytest

from reviewqueue_client.connection import Connection
from reviewqueue_client.mempill import HumanOracle

CAN_SUPERSEDE = hasattr(mempill, "open_oracle_for_agent")
only_0_4 = pytest.mark.skipif(not CAN_SUPERSEDE, reason="needs mempill 0.4")
only_0_3 = pytest.mark.skipif(CAN_SUPERSEDE, reason="a limit of mempill 0.3")

FIRST_HAND = {"type": "External", "kind": "ExternalFirstHand"}
CONTESTED = "<contested>"


class Agent:
    def __init__(self, folder, agent_id="demo"):
        self.id = agent_id
        self.path = folder / f"agent_{agent_id}.db"
        if CAN_SUPERSEDE:
            self.engine = mempill.open_oracle_for_agent(str(folder), agent_id, HumanOracle())
        else:
            self.engine = mempill.open_oracle(str(self.path), HumanOracle())

    def close(self):
        del self.engine

    def learn(self, subject, *values, start=None, end=None, sure=0.9):
        """Ingest each value, dated by year or instant if at all. Return the last receipt."""
        sure = sure if start else 0.0
        years = {"start": start and _new_year(start), "end": end and _new_year(end)}
        for value in values:
            receipt = self.engine.ingest_claim(
                {
                    **self._line(subject),
                    "value": value,
                    "provenance": {"type": "External", "kind": "UserAsserted"},
                    "cardinality": "Functional",
                    "criticality": "Medium",
                    "valid_time": {**years, "valid_time_confidence": sure},
                    "confidence": {"value_confidence": 0.9, "valid_time_confidence": sure},
                    "derived_from": [],
                }
            )
        return receipt

    def belief(self, subject, *, predicate="is", year=None):
        query = {**self._line(subject), "predicate": predicate}
        query["valid_at"] = year and _new_year(year)
        belief = self.engine.query_memory(query)["belief"]
        if belief["status"] == "Contested":
            return CONTESTED
        return belief["primary"] and belief["primary"]["fact"]["value"]

    def pending(self):
        return self.engine.list_pending_adjudications()

    def handle(self, challenger):
        (row,) = (row for row in self.pending() if row["challenger_value"] == challenger)
        return row["handle_id"]

    def answer(self, handle, verdict):
        """Give a verdict behind the bridge's back."""
        self.engine.submit_adjudication(
            {"handle_id": handle, "verdict": verdict, "evidence_provenance": FIRST_HAND}
        )

    def answer_and_crash(self, handle, verdict):
        """Leave what a kill leaves between mempill's two commits."""
        self.answer(handle, verdict)
        self.sql(f"UPDATE pending_adjudications SET status='pending' WHERE handle_id='{handle}'")

    def ledger(self, since=None):
        query = {"agent_id": self.id, "from_tx_time": since, "limit": 10**6}
        return self.engine.query_audit(query)["entries"]

    def sql(self, script):
        _with_sqlite("connect(argv[1]).executescript(argv[2])", self.path, script)

    def back_up(self):
        """Return a function that puts the file back as it is now."""
        copy, backup = "connect(argv[1]).backup(connect(argv[2]))", f"{self.path}.backup"
        _with_sqlite(copy, self.path, backup)
        return lambda: _with_sqlite(copy, backup, self.path)

    @contextmanager
    def locked(self):
        """Have another process hold the write lock."""
        hold = "db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE')"
        code = f"import sqlite3, sys; {hold}; print(flush=True); sys.stdin.read()"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-S", "-c", code, self.path], **pipes) as holder:
            holder.stdout.readline()
            yield

    def _line(self, subject):
        return {"agent_id": self.id, "subject": subject, "predicate": "is"}


class Reviewer:
    def __init__(self, url, token):
        self.api = Connection(url, token)

    def rows(self, status=None):
        """Every row that the server has, oldest first."""
        return self.api.collect("/adjudications", {"status": status, "include_values": True})[::-1]

    def lines(self):
        """The rows that await a decision, by subject."""
        lines = {}
        for row in self.rows("pending"):
            lines.setdefault(row["subject"], []).append(row)
        return lines

    def row(self, challenger):
        (row,) = (row for row in self.rows() if row["challenger_value"] == challenger)
        return row

    def decide(self, row, action):
        decision = {"reviewer_id": "rita", "version": row["version"], "action": action}
        self.api.request("POST", f"/adjudications/{row['handle_id']}/decisions", json=decision)

    def pick(self, challenger):
        self.decide(self.row(challenger), "challenger")

    def delivery(self, challenger):
        """What the dashboard says of a verdict: waiting, applied, or the cause of its failure."""
        row = self.row(challenger)
        return row["delivery_cause"] or row["delivery"]


def command(*arguments):
    main = "from reviewqueue_client.cli import main; main()"
    return [sys.executable, "-c", main, "bridge", "mempill", *map(str, arguments)]


def environment(url, token):
    return {**os.environ, "REVIEWQUEUE_URL": url, "REVIEWQUEUE_TOKEN": token}


def eventually(condition, *, every=0.02, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return result


def exactly(value):
    return json.dumps(value, sort_keys=True)


def _with_sqlite(code, *arguments):
    # Two copies of SQLite in one process cannot see each other's locks.
    imports = "from sqlite3 import connect; from sys import argv"
    subprocess.run([sys.executable, "-S", "-c", f"{imports}; {code}", *arguments], check=True)


def _new_year(year):
    return year if isinstance(year, str) else f"{year}-01-01T00:00:00Z"
