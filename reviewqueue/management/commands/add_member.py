from argparse import ArgumentParser
from typing import Any

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import members
from reviewqueue.management.base import find_tenant
from reviewqueue.management.people import PersonCommand
from reviewqueue.models import Role, User


class Command(PersonCommand):
    help = "Add someone to a tenant, creating their account if need be, or change their role."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant")
        super().add_arguments(parser)
        parser.add_argument(
            "--role", choices=Role.values, help="for a new member, reviewer if unset"
        )

    def grant(self, user: User, options: dict[str, Any]) -> str:
        tenant = find_tenant(options["tenant"])
        member = tenant.memberships.filter(user=user).first()
        role = Role(options["role"] or (member.role if member else Role.REVIEWER))
        if member:
            members.change_role(member, role, by=OPERATOR)
        else:
            members.add(tenant, user, role, by=OPERATOR)
        return f"{user} is a {role} of {tenant}."
