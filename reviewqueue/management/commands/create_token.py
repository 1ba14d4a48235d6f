from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import tokens
from reviewqueue.management.base import DataCommand, duration, find_tenant
from reviewqueue.models import Scope


class Command(DataCommand):
    help = "Create a token for a program. It is printed once, alone, on standard output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenants", nargs="*", metavar="tenant")
        parser.add_argument("--all-tenants", action="store_true", help="present and future ones")
        parser.add_argument(
            "--scope",
            action="append",
            choices=Scope.values,
            help="submit if unset; may be repeated",
        )
        parser.add_argument("--name", default="default", help="the producer that it acts as")
        parser.add_argument("--expires", type=duration, help="how long it lasts; for ever if unset")

    def handle(self, *args: Any, **options: Any) -> None:
        if bool(options["tenants"]) == options["all_tenants"]:
            raise CommandError("Name one or more tenants, or give --all-tenants, but not both.")
        secret = tokens.issue(
            [find_tenant(slug) for slug in options["tenants"]] or None,
            by=OPERATOR,
            scopes=options["scope"] or [Scope.SUBMIT],
            name=options["name"],
            lifetime=options["expires"],
        )
        if tokens.find(secret).approves_own_work:
            self.stderr.write(f"Warning: {tokens.OWN_WORK_WARNING}")
        self.stdout.write(secret)
