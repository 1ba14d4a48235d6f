import sys
from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from typing import Any

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import exporting
from reviewqueue.domain.audit.formats import Format
from reviewqueue.domain.periods import Period
from reviewqueue.management.base import DataCommand, find_tenant


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("write a date as YYYY-MM-DD") from None


class Command(DataCommand):
    help = "Write a tenant's audit trail to standard output. It holds no private text."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("--since", type=day, metavar="DATE", help="the first day, in UTC")
        parser.add_argument("--until", type=day, metavar="DATE", help="the last day, included")
        parser.add_argument("--format", choices=Format.values, default=Format.JSONL)

    def handle(self, *args: Any, **options: Any) -> None:
        tenant, period = find_tenant(options["tenant"]), Period(options["since"], options["until"])
        file = exporting.of_the_chain(tenant, period, Format(options["format"]), by=OPERATOR)
        # As bytes, so that it is UTF-8 whatever the locale.
        sys.stdout.buffer.writelines(file.chunks)
        sys.stdout.buffer.flush()
