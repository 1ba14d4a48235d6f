from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from reviewqueue.domain import accounts
from reviewqueue.management.base import DataCommand
from reviewqueue.management.people import reset_link


class Command(DataCommand):
    help = "Print a one-time link for someone who has lost their password or their authenticator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> None:
        user = accounts.find(options["username"])
        if user is None:
            raise CommandError(f"There is no account {options['username']!r}.")
        self.stdout.write(reset_link(user))
