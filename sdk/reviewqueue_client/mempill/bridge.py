"""The mempill bridge: which file to open when, and under which lock."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from reviewqueue_client.bridging import TICK, Bridge, Json, Sidecar, exclusive
from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill import applying, files
from reviewqueue_client.mempill.engine import Engine, library, names_files
from reviewqueue_client.mempill.mirroring import Mirror
from reviewqueue_client.mempill.notes import Notes

logger = logging.getLogger("reviewqueue_client")

_FOLDER = "mempill"  # a folder's lock and sidecar are named as if for a file of this name in it
_TURN = 0.5  # seconds that verdicts, or files, may keep the other waiting
_CHUNK = 50  # deliveries applied between two reports
_RETRY = 5.0  # seconds before a file that gave trouble is tried again


@dataclass(eq=False)
class _File:
    path: Path
    mirror: Mirror
    source: str | None = None
    stamp: files.Stamp = ()
    identified: bool = False
    due: bool = True
    visited: float = 0.0
    trouble: str | None = None

    @property
    def resting(self) -> bool:
        return self.trouble is not None and time.monotonic() < self.visited + _RETRY

    @property
    def unread(self) -> bool:
        """Its verdicts must wait: if it was restored, reading it brings back older ones."""
        return bool(self.stamp) and self.mirror.is_new

    def complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            logger.warning("%s", trouble)
        self.trouble, self.visited = trouble, time.monotonic()


class MempillBridge(Bridge):
    """Takes the conflicts of a mempill file, or of a folder of them, to review and back.

    It opens engine objects of its own, so it may run in the agent's process or in another.
    """

    engine = "mempill"

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        url: str | None = None,
        token: str | None = None,
        tenant_id: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name or "", url=url, token=token, tenant_id=tenant_id)
        self.path = Path(path).expanduser().resolve()
        self._is_folder = False
        self._files: dict[Path, _File] = {}
        self._names: set[str] = set()
        self._next_scan = 0.0
        self._busy = True  # the first pass should not begin with a long poll

    def open(self, stack: ExitStack) -> None:
        library()
        self._files, self._names, self._next_scan = {}, set(), 0.0
        self._is_folder = self.path.is_dir()
        if not self._is_folder:
            self._check_file()
        anchor = self.path / _FOLDER if self._is_folder else self.path
        stack.enter_context(exclusive(anchor))
        # Verdicts are addressed to this name, so it must outlive a change of host or of path.
        self.name = self.name or f"mempill-{Sidecar(anchor).source[:8]}"
        if not self._is_folder:
            source = Sidecar(anchor).source
            self._files[self.path] = _File(self.path, Mirror(self), source, identified=True)

    def run_once(self) -> None:
        """Make one full pass, and then raise if any file or conflict had to be left out."""
        super().run_once()
        broken = sum(file.trouble is not None for file in self._files.values())
        refused = sum(file.mirror.refused for file in self._files.values())
        if broken or refused:
            raise BridgeError(f"left out {broken} file(s) and {refused} conflict(s): see the log")

    def sync(self, *, wait: int) -> None:
        turn = _TURN if wait else float("inf")
        deliveries = self.deliveries(wait=0 if self._busy else wait)
        self._scan(last_chance=not wait)
        by_file = self._route(deliveries)
        unread = [file for file in by_file if file.unread]
        self._take_turns(by_file, turn)
        if not all(file.unread for file in unread):
            self._take_turns(self._route(self.deliveries()), turn)
        if deliveries and not by_file and not self._busy:
            self.stopping.wait(wait)  # they will end the next long poll at once, too

    def _take_turns(self, by_file: dict[_File, list[Json]], turn: float) -> None:
        # Verdicts go first, so that a latecomer is shown against the belief that they leave.
        self._busy = self._deliver(by_file, time.monotonic() + turn)
        self._busy |= self._mirror(time.monotonic() + turn, owed=by_file)

    def _check_file(self) -> None:
        if not files.stamp(self.path):
            raise BridgeError(f"{self.path} does not exist, or cannot be read")
        if names_files() and not files.name_pattern().fullmatch(self.path.name):
            raise BridgeError(f"{self.path}: this mempill opens only files named agent_ID.db")
        if fault := files.identify([self.path])[0]:
            raise BridgeError(f"{self.path}: {fault}")
        folder = self.path.with_name(_FOLDER)
        if Path(f"{folder}{files.SIDECAR}").exists():
            with exclusive(folder):  # raises if a bridge has the whole folder
                pass

    def _scan(self, *, last_chance: bool) -> None:
        """Find new files, and mark those that have changed."""
        if time.monotonic() < self._next_scan:
            return
        self._next_scan = time.monotonic() + TICK / 2
        if self._is_folder:
            self._discover()
        elif not files.stamp(self.path):
            raise BridgeError(f"{self.path} no longer exists")
        for file in self._files.values():
            stamp = files.stamp(file.path)
            if stamp != file.stamp:
                file.stamp, file.due = stamp, True
                file.identified &= bool(stamp)  # what takes its place may be anything
        unknown = [
            file
            for file in self._files.values()
            if not file.identified and file.due and file.stamp and not file.resting
        ]
        for file, fault in zip(unknown, files.identify([f.path for f in unknown]), strict=True):
            file.identified = fault is None
            # An agent may be in the middle of creating it.
            if fault and (last_chance or files.is_quiet(file.stamp)):
                file.complain(f"{file.path}: {fault}")

    def _discover(self) -> None:
        names = files.listing(self.path)
        pattern = files.name_pattern()
        # A sidecar without its file still tells whose verdicts can no longer be applied.
        for name in sorted({name.removesuffix(files.SIDECAR) for name in names - self._names}):
            if (
                pattern.fullmatch(name)
                and (path := (self.path / name).resolve()) not in self._files
            ):
                file = self._files[path] = _File(path, Mirror(self))
                if Path(f"{path}{files.SIDECAR}").exists():
                    with self._attempt(file):
                        file.source = Sidecar(path).source
        self._names = names

    def _route(self, deliveries: Sequence[Json]) -> dict[_File, list[Json]]:
        """Leave waiting what is for an unknown file: another bridge may go by the same name."""
        by_source = {file.source: file for file in self._files.values() if file.source}
        by_file: defaultdict[_File, list[Json]] = defaultdict(list)
        for delivery in deliveries:
            file = by_source.get(delivery["source"])
            if file and not file.resting and (file.identified or not file.stamp):
                by_file[file].append(delivery)
        return by_file

    def _deliver(self, by_file: dict[_File, list[Json]], deadline: float) -> bool:
        """Apply what there is time for, and say whether more is waiting."""
        for file, own in by_file.items():
            if file.unread:
                continue
            for start in range(0, len(own), _CHUNK):
                if time.monotonic() > deadline:
                    return True
                with self._attempt(file):
                    self._apply(file, own[start : start + _CHUNK])
                if file.trouble:
                    break
        return False

    def _apply(self, file: _File, deliveries: Sequence[Json]) -> None:
        if not files.stamp(file.path):
            applying.report(self, deliveries, [applying.failed("missing")] * len(deliveries))
        elif file.identified:
            with self._held(file) as notes:
                file.due = True
                # The server's idea of these lines assumed that their verdicts would land.
                file.mirror.resend(applying.lines_of(deliveries, notes))
                applying.deliver(self, Engine(file.path), notes, deliveries)

    def _mirror(self, deadline: float, *, owed: Collection[_File]) -> bool:
        """Read the files that there is time for, and say whether more are waiting."""
        waiting = [
            file
            for file in self._files.values()
            if (file.due or file.mirror.behind) and file.identified and not file.resting
        ]
        waiting.sort(key=lambda file: (not (file in owed and file.unread), file.visited))
        for file in waiting:
            if time.monotonic() > deadline:
                return True
            with self._attempt(file):
                self._read(file)
        return False

    def _read(self, file: _File) -> None:
        stamp = files.stamp(file.path)
        quiet = files.is_quiet(stamp)
        if stamp:
            engine = Engine(file.path)
            # A file that has never had a conflict is given no lock file and no sidecar.
            if file.source or engine.pending():
                with self._held(file) as notes:
                    if file.due:
                        file.mirror.doubt_every_line()
                    file.mirror.update(engine, notes)
        file.stamp, file.due = stamp, not quiet

    @contextmanager
    def _held(self, file: _File) -> Iterator[Notes]:
        # Thousands of files cannot all be held at once: a lock takes a descriptor.
        with exclusive(file.path) if self._is_folder else nullcontext():
            notes = Notes(file.path)
            if notes.source != file.source:
                file.source, file.mirror = notes.source, Mirror(self)
            yield notes

    @contextmanager
    def _attempt(self, file: _File) -> Iterator[None]:
        """Keep one file's trouble from the others."""
        file.visited = time.monotonic()  # to the back of the queue, even if the server fails on it
        try:
            yield
        except BridgeError as error:
            file.complain(str(error))
        except library().StorageError as error:
            # Past its third colon, the message may quote a damaged row.
            file.complain(f"{file.path}: {':'.join(str(error).split(':')[:3])}")
        except library().MempillError as error:
            file.complain(f"{file.path}: mempill raised {type(error).__name__}")
        else:
            file.trouble = None
