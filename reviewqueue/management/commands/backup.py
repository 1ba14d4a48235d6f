import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from reviewqueue.domain import health
from reviewqueue.management import backups
from reviewqueue.management.base import DataCommand
from reviewqueue.models import Heartbeat


class Command(DataCommand):
    help = "Copy the database to FILE and the secret key to FILE.key. Safe beside a running server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def check_schema(self) -> None:
        """Any version will do: the best time for a backup is just before `migrate`."""
        if Heartbeat._meta.db_table not in connection.introspection.table_names():
            raise CommandError("The database is empty. Check DATABASE_URL.")

    def handle(self, *args: Any, **options: Any) -> None:
        file: Path = options["file"]
        key_file = backups.key_beside(file)
        if not file.parent.is_dir():
            raise CommandError(f"There is no folder {file.parent}.")
        if taken := next(filter(os.path.lexists, (file, key_file)), None):
            raise CommandError(f"{taken} exists, and a backup never replaces anything.")
        if health.key_differs():
            raise CommandError(
                "This secret key is not the server's, so the backup could not be restored. "
                "Run with the server's REVIEWQUEUE_DATA_DIR or REVIEWQUEUE_SECRET_KEY."
            )
        with backups.finished_at(key_file) as key_draft:
            key_draft.write_text(f"{settings.SECRET_KEY}\n")
            backups.save(file)
        self.stdout.write(f"Saved the database in {file} and its secret key in {key_file}.")
