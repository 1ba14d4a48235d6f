from argparse import ArgumentParser
from typing import Any

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import accounts
from reviewqueue.management.base import DataCommand, find_user


class Command(DataCommand):
    help = "Take away someone's access to the audit trail. Their account and memberships stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> None:
        user = find_user(options["username"])
        accounts.remove_auditor(user, by=OPERATOR)
        self.stdout.write(f"{user} is no longer an auditor.")
