"""The `reviewqueue` command, which a checkout calls `manage.py`."""

import os
import sys
from contextlib import ExitStack

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from reviewqueue import installation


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
            execute_from_command_line()
    except (ImproperlyConfigured, OperationalError, OSError) as error:
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
