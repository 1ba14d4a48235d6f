import gc
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from tqdm import tqdm

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import checkpoints, verifying
from reviewqueue.domain.audit.checkpoints import Checkpoint
from reviewqueue.management.base import DataCommand, find_tenant
from reviewqueue.models import Tenant
from reviewqueue.models.fields import to_json


class Command(DataCommand):
    help = (
        "Check that no history or content was altered. Safe beside a running server. "
        "Standard output gets a checkpoint for each intact tenant, to keep elsewhere."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant", nargs="?", help="only this tenant")
        parser.add_argument(
            "--checkpoint", type=Path, metavar="FILE", help="what an earlier run printed"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.quiet = options["verbosity"] == 0  # for cron, which mails whatever is printed
        kept: list[Checkpoint] = []
        if options["checkpoint"]:
            with options["checkpoint"].open("rb") as file:
                kept = checkpoints.read(file)
        if options["tenant"] is None:
            tenants = list(Tenant.objects.order_by("slug"))
            gone = {each.tenant for each in kept} - {tenant.public_id for tenant in tenants}
        else:
            tenants, gone = [find_tenant(options["tenant"])], set()
            kept = checkpoints.needed_for(tenants[0], kept)
        problems = [f"The checkpoint's tenant {name!r} no longer exists." for name in sorted(gone)]
        for tenant in tenants:
            own = [each for each in kept if each.tenant == tenant.public_id]
            if problem := self.verify(tenant, own):
                problems.append(f"{tenant.slug}: {problem}")
        if problems:
            raise CommandError("\n".join(problems))

    def verify(self, tenant: Tenant, kept: list[Checkpoint]) -> str:
        gc.freeze()  # or every few batches the collector goes through all of Django
        rows = ledger.head(tenant)[0] + tenant.items.count()
        # Off a terminal, as under cron, only a long run reports, and only now and then.
        pace = 0.1 if sys.stderr.isatty() else 10
        with tqdm(
            disable=self.quiet,
            desc=tenant.slug,
            total=rows,
            unit=" rows",
            leave=False,
            delay=pace,
            mininterval=pace,
        ) as bar:
            result = verifying.verify(tenant, kept, by=OPERATOR, progress=bar.update)
        if not (result.problem or self.quiet):
            against = "its checkpoint" if kept else "no checkpoint"
            self.stderr.write(
                f"{tenant.slug}: intact as far as entry {result.sequence:,}, against {against}.",
                style_func=self.style.SUCCESS,
            )
        if not result.problem:
            self.stdout.write(to_json(checkpoints.at(tenant, result.sequence).as_json()))
        return result.problem
