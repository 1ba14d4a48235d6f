"""What the bridge remembers of each row that it took to review. It holds no claim's value."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from reviewqueue_client.mempill.engine import Line, Row
from reviewqueue_client.protocol import Json
from reviewqueue_client.sidecar import Sidecar


@dataclass(frozen=True)
class Note:
    row: Row
    # The claims whose values the reviewer is shown for this row. No other is ever ended.
    ballot: frozenset[str] = frozenset()
    # The row has left the engine, and the note is kept only in case a manager retries its verdict.
    closed: bool = False
    # The server would not take the row, so no review will ever settle it.
    refused: bool = False


class Notes:
    """The notes of one file, by handle. Use them only while holding that file's lock."""

    def __init__(self, path: Path, source_if_new: str | None) -> None:
        self._sidecar = Sidecar(path, source_if_new)
        self.source, self.is_new = self._sidecar.source, self._sidecar.is_new
        self.by_handle = {handle: _load(note) for handle, note in self._sidecar.read().items()}

    def keep(self, notes: Iterable[Note]) -> None:
        by_handle = {note.row.handle_id: note for note in notes}
        changed = {key: note for key, note in by_handle.items() if note != self.by_handle.get(key)}
        if changed:
            self._sidecar.write({handle: _dump(note) for handle, note in changed.items()})
            self.by_handle |= changed

    def forget(self, handles: Iterable[str]) -> None:
        if known := self.by_handle.keys() & handles:
            self._sidecar.write(forget=known)
            for handle in known:
                del self.by_handle[handle]


def _dump(note: Note) -> Json:
    return {**asdict(note), "ballot": sorted(note.ballot)}


def _load(stored: Json) -> Note:
    row = Row(**{**stored["row"], "line": Line(*stored["row"]["line"])})
    return Note(**{**stored, "row": row, "ballot": frozenset(stored["ballot"])})
