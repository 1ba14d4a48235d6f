"""What the commands share."""

from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from reviewqueue import installation
from reviewqueue.domain import durations
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.team import accounts
from reviewqueue.models import Tenant, User


class DataCommand(BaseCommand):
    """Works on a database that exists and is migrated, and reports a refusal in one line."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> Any:
        if (file := installation.sqlite_file()) and not file.exists():
            raise CommandError(
                f"There is no database at {file}. Check REVIEWQUEUE_DATA_DIR and DATABASE_URL, "
                "or create one with `migrate` or `serve`."
            )
        self.check_schema()
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal) from None

    def check_schema(self) -> None:
        if is_behind(connection):
            raise CommandError("The database is not up to date. Run `migrate` or `serve` first.")


def is_behind(database: Any) -> bool:
    """Whether it has migrations to apply. One that is ahead of this code is refused."""
    executor = MigrationExecutor(database)
    graph, applied = executor.loader.graph, executor.loader.applied_migrations
    newest = max(graph.leaf_nodes("reviewqueue"))
    if any(key[0] == "reviewqueue" and key > newest and key not in graph for key in applied):
        raise CommandError("A newer reviewqueue has migrated the database. Upgrade this one.")
    return bool(executor.migration_plan(graph.leaf_nodes()))


def find_tenant(slug: str) -> Tenant:
    try:
        return Tenant.objects.get(slug=slug)
    except (Tenant.DoesNotExist, UnicodeEncodeError):
        raise CommandError(f"There is no tenant {slug!r}.") from None


def find_user(username: str) -> User:
    if user := accounts.find(username):
        return user
    raise CommandError(f"There is no account {username!r}.")


def duration(text: str) -> timedelta:
    """An argparse type."""
    try:
        return durations.parse(text)
    except ValueError as error:
        raise ArgumentTypeError(error) from None
