"""The `reviewqueue` command, which a checkout calls `manage.py`."""

import os
import sys
from contextlib import ExitStack

from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands
from django.db import OperationalError

from reviewqueue import installation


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
    try:
        with ExitStack() as stack:
            # Both happen before Django starts, because the settings are read from the folder.
            if command == "demo":
                stack.enter_context(installation.throwaway())
            if command in {"serve", "demo", "migrate"}:
                installation.create()
            Utility().execute()
    except (ImproperlyConfigured, OperationalError, OSError) as error:
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
