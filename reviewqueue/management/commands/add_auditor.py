from argparse import ArgumentParser
from typing import Any

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import accounts
from reviewqueue.management.base import find_tenant
from reviewqueue.management.people import PersonCommand
from reviewqueue.models import User


class Command(PersonCommand):
    help = "Let someone read the audit trail, but no private text. A second run replaces the first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--tenant", action="append", help="only this tenant; may be repeated")

    def grant(self, user: User, options: dict[str, Any]) -> str:
        tenants = [find_tenant(slug) for slug in options["tenant"] or ()]
        accounts.add_auditor(user, tenants or None, by=OPERATOR)
        return f"{user} audits {', '.join(map(str, tenants)) or 'every tenant'}."
