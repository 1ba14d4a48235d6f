from typing import Any

from django.core.management.commands import migrate
from django.db import connection

from reviewqueue.management import exclusion
from reviewqueue.management.base import is_behind


class Command(migrate.Command):
    """Of nodes that start together one migrates, and the rest then find nothing to do."""

    help = "Create the database, or bring it up to date. `serve` does this too."

    def handle(self, *args: Any, **options: Any) -> None:
        with exclusion.in_turn("migrate"):
            is_behind(connection)  # refuses one that is ahead
            super().handle(*args, **options)
