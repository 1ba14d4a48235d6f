from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.core.management import CommandError
from django.template.defaultfilters import pluralize
from django.utils import timezone

from reviewqueue.domain import limits
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import erasing, scrubbing
from reviewqueue.domain.audit.erasing import Criteria, Preview
from reviewqueue.management.base import DataCommand, duration, find_tenant


def value(text: str) -> str:
    """An unset shell variable must not widen what the other filters match."""
    try:
        return limits.not_blank(limits.storable(text))
    except ValueError as error:
        raise ArgumentTypeError(error) from None


class Command(DataCommand):
    help = "Erase the content of the items that match every filter given. The ledger stays."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("--id", type=value, help="a case's id, or an adjudication's handle")
        parser.add_argument("--request-id", type=value)
        parser.add_argument("--agent", type=value)
        parser.add_argument("--subject", type=value)
        parser.add_argument("--older-than", type=duration, help="since it arrived, as in 90d")
        parser.add_argument("--dry-run", action="store_true", help="show, and change nothing")
        parser.add_argument("--no-input", action="store_true", help="do not ask first")

    def handle(self, *args: Any, **options: Any) -> None:
        tenant, age = find_tenant(options["tenant"]), options["older_than"]
        exact = {name: options[name] or "" for name in ("id", "request_id", "agent", "subject")}
        criteria = Criteria(**exact, arrived_before=None if age is None else timezone.now() - age)
        preview = erasing.preview(tenant, criteria)
        self.show(preview)
        if options["dry_run"]:
            return
        if preview.count:
            if not (options["no_input"] or _agrees()):
                raise CommandError("Nothing was erased. Answer yes, or pass --no-input.")
            count = erasing.erase(tenant, criteria, by=OPERATOR, newest=preview.newest)
            self.stdout.write(f"Erased the content of {count:,} item{pluralize(count)}.")
        scrubbing.scrub()
        if scrubbing.owed():
            raise CommandError(
                "Erased bytes may remain in SQLite's files while another process is reading them. "
                "The worker will clear them, and so will running this again."
            )

    def show(self, preview: Preview) -> None:
        for item in preview.listed:
            arrived = f"{item.created_at:%Y-%m-%d}"
            self.stdout.write(f"{arrived}  {item.kind:12}  {item.status:17}  {item.public_id!r}")
        if more := preview.count - len(preview.listed):
            self.stdout.write(f"... and {more:,} more")
        matches = f"{preview.count:,} item{pluralize(preview.count, ' matches,s match')}"
        withdrawn = f"; {preview.open:,} still open would be withdrawn" if preview.open else ""
        self.stdout.write(f"{matches}{withdrawn}.")


def _agrees() -> bool:
    try:
        return input("Erase for good? Type yes: ").strip().lower() == "yes"
    except (EOFError, KeyboardInterrupt):
        return False
