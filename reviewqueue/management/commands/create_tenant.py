from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import tenants
from reviewqueue.management.base import DataCommand, duration
from reviewqueue.models import Priority


class Command(DataCommand):
    help = "Create a tenant. Then give it people with add_member, and programs with create_token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="its name in addresses and commands")
        parser.add_argument("--name", default="", help="its name on pages; the slug by default")
        parser.add_argument("--id", default="", help="the tenant_id that producers send; likewise")
        parser.add_argument(
            "--ttl", type=duration, help="how long an item waits; for ever if unset"
        )
        parser.add_argument("--undo", type=duration, default="5s", help="the undo window")
        parser.add_argument("--approvals", type=int, default=1, help="how many people must agree")

    def handle(self, *args: Any, **options: Any) -> None:
        needed = options["approvals"]
        tenant = tenants.create(
            options["slug"],
            by=OPERATOR,
            name=options["name"],
            public_id=options["id"],
            ttl=options["ttl"],
            undo_window=options["undo"],
            approvals={priority.slug: needed for priority in Priority if needed != 1},
        )
        self.stdout.write(f"Created {tenant} at {settings.PUBLIC_URL}{tenant.get_absolute_url()}")
