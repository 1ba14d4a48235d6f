from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import tokens
from reviewqueue.management.base import DataCommand
from reviewqueue.models import Token


class Command(DataCommand):
    help = "Revoke a token in all of its tenants. Without a number, list the tokens that work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", nargs="?", type=int)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["number"] is None:
            self.list_tokens()
        elif token := Token.objects.filter(pk=options["number"]).first():
            tokens.revoke(token, by=OPERATOR)
            self.stdout.write(f"Revoked token {token.pk}, {token}.")
        else:
            raise CommandError(f"There is no token {options['number']}.")

    def list_tokens(self) -> None:
        for token in (
            Token.objects.filter(revoked_at=None).prefetch_related("tenants").order_by("pk")
        ):
            if not token.expired:
                slugs = "*" if token.all_tenants else ",".join(t.slug for t in token.tenants.all())
                self.stdout.write(f"{token.pk}\t{token}\t{','.join(token.scopes)}\t{slugs}")
