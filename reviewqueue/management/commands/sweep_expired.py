from argparse import ArgumentParser
from typing import Any

from django.template.defaultfilters import pluralize

from reviewqueue.domain import expiry
from reviewqueue.management.base import DataCommand, find_tenant
from reviewqueue.models import Kind


class Command(DataCommand):
    help = "Expire the items that are past their deadline. Safe beside a running server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", help="only this tenant")
        parser.add_argument("--dry-run", action="store_true", help="count, and change nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        tenant = find_tenant(options["tenant"]) if options["tenant"] is not None else None
        counts = expiry.preview(tenant) if options["dry_run"] else expiry.sweep(tenant)
        totals = " and ".join(f"{counts[k]} {k}{pluralize(counts[k])}" for k in Kind.values)
        self.stdout.write(f"{'Would expire' if options['dry_run'] else 'Expired'} {totals}.")
