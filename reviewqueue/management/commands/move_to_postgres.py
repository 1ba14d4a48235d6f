from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from tqdm import tqdm

from reviewqueue import installation
from reviewqueue.management import moving


class Command(BaseCommand):
    help = (
        "Copy a stopped server's SQLite database into the empty PostgreSQL database that "
        "DATABASE_URL names. The file is left as it is."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", nargs="?", type=Path, help="the one in REVIEWQUEUE_DATA_DIR unless given"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        file = (options["file"] or installation.default_sqlite_file()).absolute()
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database to move to.")
        if not file.is_file():
            raise CommandError(f"There is no database at {file}.")
        with moving.opened(file) as source:
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            with tqdm(unit=" rows", leave=False, disable=None) as bar:
                rows = moving.copy(source, bar.update)
        self.stdout.write(f"Moved {rows:,} rows. Now run `verify_audit`, and keep the secret key.")
