"""The `reviewqueue` command, which a checkout calls `manage.py`."""

import os
import signal
import sys
from contextlib import ExitStack, redirect_stdout
from typing import TextIO

from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands
from django.db import OperationalError

from reviewqueue import installation, logs


class Utility(ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        """The product's commands, without the thirty that Django and its apps bring."""
        ours = sorted(name for name, app in get_commands().items() if app == "reviewqueue")
        if commands_only or not ours:  # there are none until the settings load
            return super().main_help_text(commands_only)
        lines = [f"  {name:<20}{self.fetch_command(name).help.partition('. ')[0]}" for name in ours]
        usage = f"Usage: {self.prog_name} COMMAND. Add --help to one for its options."
        return "\n".join([usage, "", *(line.removesuffix(".") for line in lines)])


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewqueue.settings")
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in {"serve", "worker"}:  # their standard error is the log
        logs.take_the_uncaught()
    if command in {"backup", "restore"}:  # so that they remove their drafts
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _own_output() as output, redirect_stdout(output), ExitStack() as stack:
            # Both happen before Django starts, because the settings are read from the folder.
            if command == "demo":
                stack.enter_context(installation.throwaway())
            if command in {"serve", "demo", "migrate"}:
                installation.create()
            Utility().execute()
    except (ImproperlyConfigured, OperationalError, OSError) as error:
        sys.exit(f"{type(error).__name__}: {logs.cause(error)}")
    except KeyboardInterrupt:
        sys.exit(130)


def _own_output() -> TextIO:
    """Under PYTHONUNBUFFERED, Python's takes a write that only partly fits for a whole one."""
    given = sys.stdout
    return open(
        given.fileno(),
        "w",
        buffering=1,
        encoding=given.encoding,
        errors=given.errors,
        closefd=False,
    )


if __name__ == "__main__":
    main()
