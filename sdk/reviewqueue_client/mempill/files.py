"""Finding an engine's files, and telling when one has changed.

Nothing here opens one in this process. Closing any descriptor of a file drops all the process's
POSIX locks on it, those of an agent's engine in another thread too, and that can corrupt it.
"""

# ruff: noqa: PTH116, PTH208
# os, not pathlib: this runs on thousands of files every second.

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from reviewqueue_client.errors import BridgeError, Unavailable
from reviewqueue_client.mempill.engine import names_files

# A write shows in a file's times before its commit is visible, and a second write within the
# clock's resolution does not show at all. So a file counts as changed until it is this old.
QUIET = 2.0

Stamp = tuple[tuple[int, int, int], ...]


class Survey(NamedTuple):
    fault: str | None  # why mempill must not be given the file
    answered: dict[str, bool]  # for each handle that was asked about, if the file has it


def name_pattern() -> re.Pattern[str]:
    """Match the names of the files that the installed mempill can open in a folder."""
    return re.compile(r"agent_[A-Za-z0-9_-]+\.db" if names_files() else r"[^.].*\.db")


def listing(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError as error:
        raise BridgeError(f"cannot read {folder}: {error.strerror}") from None


def stamp(path: Path) -> Stamp:
    """Something that changes whenever the database does. It is empty if there is no such file."""
    found: Stamp = ()
    try:
        database = os.stat(name := str(path))
        found = ((database.st_mtime_ns, database.st_size, database.st_ino),)
        # Most files have no log, and asking is far cheaper than an exception. A mere reader, such
        # as this bridge, makes an empty one.
        if os.access(name + "-wal", os.F_OK) and (log := os.stat(name + "-wal")).st_size:
            found += ((log.st_mtime_ns, log.st_size, log.st_ino),)
    except OSError:
        pass
    return found


def is_quiet(stamp: Stamp) -> bool:
    return all(abs(time.time() - modified / 1e9) > QUIET for modified, _, _ in stamp)


def survey(handles: Mapping[Path, list[str]], *, lock_wait: float | None = None) -> list[Survey]:
    """Look into files before mempill does. With `lock_wait`, one that stays locked has a fault.

    mempill would add its tables to an empty file or to another program's database. And 0.4 takes
    the write lock to open a file, for which it waits 50 s.
    """
    script = Path(__file__).with_name("survey.py")
    try:
        answer = subprocess.run(  # noqa: S603
            [sys.executable, "-I", "-S", str(script)],
            input=json.dumps([(path.as_uri(), own, lock_wait) for path, own in handles.items()]),
            capture_output=True,
            text=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unavailable(f"cannot check the engine's files: {error}") from None
    return [Survey(**each) for each in json.loads(answer.stdout)]
