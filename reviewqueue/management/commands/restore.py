from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from reviewqueue import installation
from reviewqueue.domain import health
from reviewqueue.management import backups


class Command(BaseCommand):
    help = (
        "Put a backup and its secret key in place. It needs an empty place, and replaces nothing."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--without-key",
            action="store_true",
            help="go on without FILE.key, and so lose sessions, authenticators and webhook secrets",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        backup: Path = options["file"]
        if not backup.is_file():
            raise CommandError(f"There is no backup at {backup}.")
        key = "" if options["without_key"] else _key_of(backup)
        with ExitStack() as stack:
            if key and not installation.secret_key():
                stack.enter_context(backups.finished_at(installation.key_file())).write_text(key)
            if database := installation.sqlite_file():
                backups.restore_sqlite(backup, database)
            else:
                backups.restore_postgresql(backup)
            if key:
                _check_against_the_database(key, backup)
        self.stdout.write(f"Restored {backup}. Now run `migrate` and `verify_audit`.")


def _key_of(backup: Path) -> str:
    file = backups.key_beside(backup)
    if not (file.is_file() and (key := file.read_text("utf-8-sig", "replace").strip())):
        raise CommandError(f"There is no secret key in {file}. See --help if it is lost.")
    if installation.secret_key() not in {"", key}:
        raise CommandError(
            f"{file} holds another secret key than this installation's. Set the data folder "
            "aside, and correct REVIEWQUEUE_SECRET_KEY if it is set."
        )
    return key


def _check_against_the_database(key: str, backup: Path) -> None:
    settings.SECRET_KEY = key
    if health.key_differs():
        raise CommandError(
            f"The database is restored, but {backups.key_beside(backup)} is not its key. Set the "
            "database aside and restore with the right key, or go on as with --without-key."
        )
