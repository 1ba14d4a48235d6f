"""What the commands that add a person share."""

import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from reviewqueue.domain.team import accounts, resets
from reviewqueue.domain.team.exposure import Exposed
from reviewqueue.management.base import DataCommand
from reviewqueue.models import ResetLink, User


class PersonCommand(DataCommand):
    """Finds or creates an account, and grants it something. Either both happen or neither."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--password-stdin",
            action="store_true",
            help="read a new account's password from standard input, instead of printing a link",
        )
        parser.add_argument(
            "--reset",
            action="store_true",
            help="first end every way into an existing account, and treat it as a new one",
        )

    def grant(self, user: User, options: dict[str, Any]) -> str:
        """Returns what to tell the operator."""
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        password = _read_password() if options["password_stdin"] else None
        with transaction.atomic():
            existing = accounts.find(options["username"])
            user = existing or accounts.create(options["username"])
            if existing and options["reset"]:
                resets.lock_out(user)
            try:
                report = [self.grant(user, options)]
            except Exposed as refusal:
                raise CommandError(f"{refusal} Or pass --reset, to end every way in.") from None
            if password is not None:
                _give_first_password(user, password)
            if existing:
                report.append("The account already existed.")
            if not accounts.can_sign_in(user):
                report.append(reset_link(user))
        self.stdout.write("\n".join(report))


def reset_link(user: User) -> str:
    days, link = ResetLink.LIFETIME.days, resets.issue(user, by=None)
    return f"This link sets {user}'s password. It works once, within {days} days:\n{link}"


def _read_password() -> str:
    return getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def _give_first_password(user: User, password: str) -> None:
    if not accounts.can_sign_in(user):
        accounts.set_password(user, password)
    elif not user.check_password(password):
        raise CommandError(
            f"{user} already signs in another way. Leave out --password-stdin to keep that, "
            "or use reset_sign_in."
        )
