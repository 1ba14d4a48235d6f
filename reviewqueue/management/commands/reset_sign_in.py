from argparse import ArgumentParser
from typing import Any

from reviewqueue.management.base import DataCommand, find_user
from reviewqueue.management.people import reset_link


class Command(DataCommand):
    help = "Print a one-time link for someone who has lost their password or their authenticator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> None:
        user = find_user(options["username"])
        self.stdout.write(reset_link(user))
