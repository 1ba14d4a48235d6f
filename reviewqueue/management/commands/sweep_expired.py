from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management import CommandError
from django.template.defaultfilters import pluralize

from reviewqueue.domain import expiry
from reviewqueue.domain.isolation import IsolatedRound
from reviewqueue.management.base import DataCommand, find_tenant
from reviewqueue.models import Kind, Tenant

PATIENCE = timedelta(seconds=20)  # longer than the worker's, since there is no next round


class Command(DataCommand):
    help = "Expire the items that are past their deadline. Safe beside a running server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", help="only this tenant")
        parser.add_argument("--dry-run", action="store_true", help="count, and change nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        tenant = find_tenant(options["tenant"]) if options["tenant"] is not None else None
        tenants = IsolatedRound("sweep", PATIENCE)
        counts = expiry.preview(tenant) if options["dry_run"] else expiry.sweep(tenant, tenants)
        totals = " and ".join(f"{counts[k]} {k}{pluralize(counts[k])}" for k in Kind.values)
        self.stdout.write(f"{'Would expire' if options['dry_run'] else 'Expired'} {totals}.")
        failed = Tenant.objects.filter(pk__in=tenants.failing).order_by("slug")
        if slugs := ", ".join(failed.values_list("slug", flat=True)):
            raise CommandError(f"Could not finish in {slugs}. The log says why.")
