"""Noticing that an engine's file went back to a backup, and telling the server what it lost.

What arose after the backup leaves no trace in the file, and the sidecar may have been restored
too, so only the server knows what the file should hold. Asking about all of that would cost as much
as the history. But a restore takes the newest decisions first, so the newest stand witness for the
rest: while the file has them, it has lost nothing.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from reviewqueue_client.protocol import LARGEST_PAGE, Json

if TYPE_CHECKING:
    from reviewqueue_client.bridging import Bridge

logger = logging.getLogger("reviewqueue_client")

# For each case or row that a file has, whether it is decided there.
Found = Mapping[str, bool]

_APPLIED = "/deliveries/applied"


class _Witness(NamedTuple):
    delivery_id: int
    decided: bool = True


class Witnesses:
    """Of each source, the cases or rows to look for before its file is trusted. Newest last."""

    def __init__(self, bridge: "Bridge") -> None:
        self._bridge = bridge
        self._of: dict[str, dict[str, _Witness]] = {}

    def begin(self, source: str) -> None:
        """Take on a source that has only just come about, so the server need not be asked."""
        self._of.setdefault(source, {})

    def recall(self, sources: Iterable[str]) -> None:
        """Ask the server about those that are new to this bridge, all at once."""
        if not (new := set(sources) - self._of.keys()):
            return
        if len(new) == 1:
            query = {"source": min(new), "tenant_id": self._bridge.tenant_id}
            newest = self._bridge.connection.collect(_APPLIED, query, limit=1)
        else:
            query = {"tenant_id": self._bridge.tenant_id}
            newest = self._bridge.connection.collect(_APPLIED, query)
        self._of |= {source: {} for source in new}
        for applied in newest:
            if applied["source"] in new:
                self._of[applied["source"]][applied["ids"][0]] = _Witness(applied["delivery_id"])

    def add(self, delivery: Json) -> None:
        """Call a delivery that has just been applied."""
        verdicts = delivery["verdicts"]
        item_id = verdicts[0]["handle_id"] if verdicts else delivery["id"]
        self._of[delivery["source"]][item_id] = _Witness(delivery["delivery_id"])

    def ids(self, source: str) -> list[str]:
        return list(self._of[source])

    def hear(self, source: str, found: Found, look_up: Callable[[list[str]], Found]) -> None:
        """Take what a file says of `ids(source)`. If it has changed, report all that it lost."""
        called = self._of[source]
        changed = [it.delivery_id for key, it in called.items() if found.get(key) != it.decided]
        if changed:
            self._of[source] = self._report_losses(source, look_up, down_to=min(changed))
        elif called:
            self._of[source] = dict([called.popitem()])

    def _report_losses(
        self, source: str, look_up: Callable[[list[str]], Found], *, down_to: int
    ) -> dict[str, _Witness]:
        """Go back to where the file is whole, and return the newest witness that is left.

        What the file has but is open again is not lost: mirroring it brings its decision back.
        """
        left: dict[str, _Witness] = {}
        query = {"source": source, "tenant_id": self._bridge.tenant_id, "limit": LARGEST_PAGE}
        for reply in self._bridge.connection.pages(_APPLIED, query):
            page = reply.data["items"]
            found = look_up([item_id for applied in page for item_id in applied["ids"]])
            lost, whole = [], False
            for applied in page:
                first = applied["ids"][0]
                if not all(item_id in found for item_id in applied["ids"]):
                    lost.append(applied)
                    continue
                left = left or {first: _Witness(applied["delivery_id"], found[first])}
                # Older ones that are missing were cleared away by the program, not by a restore.
                if whole := found[first] and applied["delivery_id"] < down_to:
                    break
            self._bridge.post("/bridges/outcomes", map(_missing, lost))
            if lost:
                logger.warning(
                    "A file has lost %d decision(s) that were applied to it, the newest on %r",
                    len(lost),
                    lost[0]["ids"][0],
                )
            if whole:
                break
        return left


def _missing(applied: Json) -> Json:
    where = {name: applied[name] for name in ("kind", "tenant_id")}
    return {**where, "id": applied["ids"][0], "outcome": "missing"}
