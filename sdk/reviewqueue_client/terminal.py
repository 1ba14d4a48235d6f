"""The review loop in a terminal. Every decision is one that a person typed."""

import getpass
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from uuid import uuid4

import click

from reviewqueue_client import display
from reviewqueue_client.connection import Connection
from reviewqueue_client.errors import Invalid, Misconfigured, Refused
from reviewqueue_client.protocol import Json, locate
from reviewqueue_client.records import PRIORITIES

_CASE_KEYS = {"y": "approve", "n": "reject", "r": "request_retry"}


def _fresh_input(prompt: str) -> str:
    """A key pressed twice, or a paste's second line, must not decide an item that nobody saw."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return input(prompt)


def review_loop(
    url: str | None = None,
    token: str | None = None,
    *,
    reviewer_id: str | None = None,
    tenant_id: str | None = None,
    agent_id: str | None = None,
    ask: Callable[[str], str] = _fresh_input,
    say: Callable[[str], object] = click.echo,
) -> int:
    """Offer each pending item once, most urgent first, and return how many were decided.

    The token needs `read` and `decide`. With `agent_id`, only that agent's conflicts are offered.
    """
    with Connection(url, token) as connection:
        sitting = _Sitting(connection, reviewer_id or _login(), ask, say)
        items = _pending(connection, tenant_id, agent_id)
        if not items:
            say("Nothing is waiting for review.")
            return 0
        with suppress(_Quit):
            for item in items:
                sitting.offer(item)
        say(f"\nDecided {sitting.decided} of {len(items)}.")
        return sitting.decided


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        raise Misconfigured("say who is reviewing, with --reviewer or reviewer_id") from None


def _pending(connection: Connection, tenant_id: str | None, agent_id: str | None) -> list[Json]:
    """List cases, and one row for each subject line, in the order of the dashboard."""
    query = {"status": "pending", "tenant_id": tenant_id}
    rows = connection.collect(
        "/adjudications", {**query, "include_values": None if agent_id is None else True}
    )
    lines = {
        (row["tenant_id"], row["line_id"]): row
        for row in rows
        if agent_id is None or row["agent_id"] == agent_id
    }
    cases = connection.collect("/cases", query) if agent_id is None else []
    return sorted(
        [*lines.values(), *cases],
        key=lambda item: (
            -PRIORITIES.index(item["priority"]),
            datetime.fromisoformat(item["created_at"]),
        ),
    )


class _Quit(Exception):
    pass


class _Sitting:
    def __init__(
        self,
        connection: Connection,
        reviewer_id: str,
        ask: Callable[[str], str],
        say: Callable[[str], object],
    ) -> None:
        self.decided = 0
        self._connection = connection
        self._reviewer_id = reviewer_id
        self._read = ask
        self._say = say

    def offer(self, item: Json) -> None:
        """Show an item as it is now, and again if it changes or the answer is refused."""
        try:
            while not (self._offer_case(item) if "case_id" in item else self._offer_line(item)):
                pass
        except Refused as refusal:
            if refusal.status in {401, 403}:
                raise
            self._not_recorded(refusal)

    def _offer_case(self, item: Json) -> bool:
        path, naming = locate("cases", item["case_id"])
        query = {**naming, "tenant_id": item["tenant_id"], "include_candidate": True}
        case = self._connection.request("GET", path, params=query)
        if case["status"] != "pending":
            return True
        self._show(display.case_lines(case))
        allowed = {"reject", *((case["context"] or {}).get("actions") or _CASE_KEYS.values())}
        options = {key: action for key, action in _CASE_KEYS.items() if action in allowed}
        if key := self._choose(options):
            reason = "" if key == "y" else self._ask("Reason: ")
            return self._decide("cases", case["case_id"], case, options[key], reason)
        return True

    def _offer_line(self, item: Json) -> bool:
        query = {"tenant_id": item["tenant_id"], "line_id": item["line_id"], "include_values": True}
        listed = self._connection.collect("/adjudications", query)
        rows = [row for row in reversed(listed) if row["status"] == "pending"]
        if not rows:
            return True
        keys = ["c"] if len(rows) == 1 else [str(number + 1) for number in range(len(rows))]
        challengers = dict(zip(keys, rows, strict=True))
        self._show(display.line_lines(rows, keys))
        options = {"i": "incumbent", **dict.fromkeys(keys, "challenger"), "a": "abstain"}
        if key := self._choose(options):
            # The oldest version seen, in case the line changed between two pages of rows.
            row = {**challengers.get(key, rows[0]), "version": min(row["version"] for row in rows)}
            return self._decide("adjudications", row["handle_id"], row, options[key], "")
        return True

    def _choose(self, options: Mapping[str, str]) -> str | None:
        """Ask until there is an answer: there is no default. None is skip."""
        menu = {**options, "s": "skip", "q": "quit"}
        prompt = "  ".join(f"[{key}] {action.replace('_', ' ')}" for key, action in menu.items())
        while (key := self._ask(f"{prompt} > ").lower()) not in menu:
            self._say(f"Type one of {', '.join(menu)}, then Enter.")
        if key == "q":
            raise _Quit
        return None if key == "s" else key

    def _decide(self, collection: str, item_id: str, item: Json, action: str, reason: str) -> bool:
        """Return False if the item deserves another look."""
        path, naming = locate(collection, item_id, "/decisions")
        query = {**naming, "tenant_id": item["tenant_id"]}
        body = {
            "reviewer_id": self._reviewer_id,
            "version": item["version"],
            "action": action,
            "reason": reason,
        }
        try:
            after = self._connection.request("POST", path, params=query, json=body, key=uuid4().hex)
        except Refused as refusal:
            if refusal.code != "stale" and not isinstance(refusal, Invalid):
                raise
            self._not_recorded(refusal)
            return False
        self.decided += 1
        self._say(f"Recorded: {after['status'].replace('_', ' ')}.")
        return True

    def _not_recorded(self, refusal: Refused) -> None:
        self._say(display.visible(f"Not recorded: {refusal.detail}"))

    def _ask(self, prompt: str) -> str:
        try:
            return self._read(prompt).strip()
        except (EOFError, KeyboardInterrupt):
            raise _Quit from None

    def _show(self, lines: Iterable[str]) -> None:
        self._say("\n".join(lines))
