"""The mempill bridge: which file to open when, and under which lock."""

import hmac
import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from reviewqueue_client.batching import chunks
from reviewqueue_client.bridging import TICK, Bridge, failed
from reviewqueue_client.errors import BridgeError
from reviewqueue_client.mempill import applying, files
from reviewqueue_client.mempill.engine import Engine, library, names_files
from reviewqueue_client.mempill.mirroring import Mirror
from reviewqueue_client.mempill.notes import Notes
from reviewqueue_client.protocol import Json
from reviewqueue_client.restores import Found
from reviewqueue_client.sidecar import SUFFIX, Sidecar, exclusive

logger = logging.getLogger("reviewqueue_client")

_FOLDER = "mempill"  # a folder's lock and sidecar are named as if for a file of this name in it
_TURN = 0.5  # seconds that verdicts, or files, may keep the other waiting
_CHUNK = 50  # deliveries applied between two reports
_RETRY = 5.0  # seconds before a file that gave trouble is tried again
_LOCK_WAIT = 1.0  # seconds that a locked file may keep the others waiting
_LAST_LOCK_WAIT = 5.0  # the same, in a pass that no other follows


@dataclass(eq=False)
class _File:
    path: Path
    mirror: Mirror
    source: str | None = None  # from its sidecar
    # The source that it gets with a sidecar, and had if a restore has taken its sidecar away.
    presumed: str | None = None
    stamp: files.Stamp = ()
    sound: bool = False  # at its last survey, mempill could be given it
    surveyed: files.Stamp = ()  # its stamp then, unless it was being written
    due: bool = True
    visited: float = 0.0
    trouble: str | None = None

    @property
    def known_as(self) -> str | None:
        return self.source or self.presumed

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
        self._source = Sidecar(anchor).source
        # Verdicts are addressed to this name, so it must outlive a change of host or of path.
        self.name = self.name or f"mempill-{self._source[:8]}"
        if not self._is_folder:
            self._files[self.path] = _File(self.path, Mirror(self), self._source)

    def run_once(self) -> None:
        """Make one full pass, and then raise if any file or conflict had to be left out."""
        super().run_once()
        broken = sum(file.trouble is not None for file in self._files.values())
        refused = sum(file.mirror.refused for file in self._files.values())
        if broken or refused:
            raise BridgeError(f"left out {broken} file(s) and {refused} conflict(s): see the log")

    def sync(self, *, wait: int) -> None:
        turn = _TURN if wait else math.inf
        deliveries = self.deliveries(wait=0 if self._busy else wait)
        self._scan()
        by_file = self._route(deliveries)
        self._survey(owed=by_file, last=not wait)
        unread = [file for file in by_file if file.unread]
        self._take_turns(by_file, turn)
        if not all(file.unread for file in unread):
            self._take_turns(self._route(self.deliveries()), turn)
        if deliveries and not self._busy and not any(file.sound for file in by_file):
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
        if fault := files.survey({self.path: []})[0].fault:
            raise BridgeError(f"{self.path}: {fault}")
        folder = self.path.with_name(_FOLDER)
        if Path(f"{folder}{SUFFIX}").exists():
            with exclusive(folder):  # raises if a bridge has the whole folder
                pass

    def _scan(self) -> None:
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
                file.sound &= bool(stamp)  # what takes its place may be anything

    def _survey(self, *, owed: Collection[_File], last: bool) -> None:
        """See that files which have changed or are owed verdicts can be opened, and lost none."""
        chosen = [
            file
            for file in self._files.values()
            if (file.stamp != file.surveyed or file in owed) and file.stamp and not file.resting
        ]
        if not chosen:
            return
        self.witnesses.recall(file.known_as for file in self._files.values() if file.known_as)
        asked = {f.path: self.witnesses.ids(f.known_as) if f.known_as else [] for f in chosen}
        quiet = {file for file in chosen if files.is_quiet(file.stamp)}
        surveys = files.survey(asked, lock_wait=_LAST_LOCK_WAIT if last else _LOCK_WAIT)
        for file, (fault, answered) in zip(chosen, surveys, strict=True):
            file.sound, file.surveyed = False, ()
            if not fault:
                fault = self._notice_a_restore(file, answered)
            if not fault:
                file.sound, file.surveyed = True, file.stamp if file in quiet else ()
            elif last or file in quiet or file.source:  # or an agent may be creating it just now
                file.complain(f"{file.path}: {fault}")

    def _notice_a_restore(self, file: _File, answered: Found) -> str | None:
        """Return the file's fault, if it has one by now."""

        def look_up(handles: list[str]) -> Found:
            ((fault, found),) = files.survey({file.path: handles})
            if fault:
                raise BridgeError(fault)
            return found

        try:
            if file.known_as:
                self.witnesses.hear(file.known_as, answered, look_up)
        except BridgeError as error:
            return str(error)
        return None

    def _discover(self) -> None:
        names = files.listing(self.path)
        pattern = files.name_pattern()
        # A sidecar without its file still tells whose verdicts can no longer be applied.
        news = {name.removesuffix(SUFFIX) for name in names - self._names}
        paths = {(self.path / name).resolve() for name in news if pattern.fullmatch(name)}
        if new := sorted(paths - self._files.keys()):
            self._files |= {path: self._meet(path) for path in new}
            self._follow_renames()
        self._names = names

    def _follow_renames(self) -> None:
        """A renamed file takes its source along, away from whatever gets its old name."""
        owners: dict[str | None, _File] = {f.source: f for f in self._files.values() if f.source}
        for file in self._files.values():
            if owners.get(file.source, file) is not file:
                file.source = None
            if owners.get(file.presumed, file) is not file:
                file.presumed = None

    def _meet(self, path: Path) -> _File:
        # Keyed, because the name may be a patient's.
        presumed = hmac.digest(self._source.encode(), os.fsencode(path.name), "sha256")[:16].hex()
        file = _File(path, Mirror(self), presumed=presumed)
        if Path(f"{path}{SUFFIX}").exists():
            with self._attempt(file):
                file.source = Sidecar(path).source
        elif self._names:  # not the first look at the folder, so the file is new
            self.witnesses.begin(presumed)
        return file

    def _route(self, deliveries: Sequence[Json]) -> dict[_File, list[Json]]:
        """Leave waiting what is for an unknown file: another bridge may go by the same name."""
        by_source = {file.source: file for file in self._files.values() if file.source}
        by_file: defaultdict[_File, list[Json]] = defaultdict(list)
        for delivery in deliveries:
            file = by_source.get(delivery["source"])
            if file and not file.resting:
                by_file[file].append(delivery)
        return by_file

    def _deliver(self, by_file: dict[_File, list[Json]], deadline: float) -> bool:
        """Apply what there is time for, and say whether more is waiting."""
        for file, own in by_file.items():
            if file.unread or file.resting:
                continue
            for chunk in chunks(own, _CHUNK):
                if time.monotonic() > deadline:
                    return True
                with self._attempt(file):
                    self._apply(file, chunk)
                if file.trouble:
                    break
        return False

    def _apply(self, file: _File, deliveries: Sequence[Json]) -> None:
        if not files.stamp(file.path):
            self.report(deliveries, [failed("missing")] * len(deliveries))
        elif file.sound:
            with self._held(file) as notes:
                file.due, file.surveyed = True, ()
                # The server's idea of these lines assumed that their verdicts would land.
                file.mirror.resend(applying.lines_of(deliveries, notes))
                applying.deliver(self, Engine(file.path), notes, deliveries)

    def _mirror(self, deadline: float, *, owed: Collection[_File]) -> bool:
        """Read the files that there is time for, and say whether more are waiting."""
        waiting = [
            file
            for file in self._files.values()
            if (file.due or file.mirror.behind) and file.sound and not file.resting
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
            notes = Notes(file.path, file.presumed)
            if notes.is_new:
                self.witnesses.begin(notes.source)
            if notes.source != file.source:
                file.source, file.mirror, file.surveyed = notes.source, Mirror(self), ()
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
