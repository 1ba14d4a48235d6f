import json
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from django.core.management import CommandError
from django.utils.crypto import salted_hmac

from reviewqueue.domain import digests, limits
from reviewqueue.domain.intake import (
    AdjudicationSubmission,
    CaseSubmission,
    submit_adjudications,
    submit_cases,
)
from reviewqueue.domain.refusals import Invalid, Refusal
from reviewqueue.management.base import find_tenant
from reviewqueue.management.importing import ImportCommand
from reviewqueue.models import Tenant

Submission = CaseSubmission | AdjudicationSubmission

LONGEST_LINE = 32 * limits.MEGABYTE
BATCH_LINES = 500
BATCH_CHARACTERS = 4 * limits.MEGABYTE


class Command(ImportCommand):
    help = "Import cases and adjudications from JSON Lines, in the API's shapes. Safe to repeat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant")
        super().add_arguments(parser)

    def load(self, file: Path, producer: str, **options: Any) -> None:
        tenant = find_tenant(options["tenant"])
        batch: dict[int, Submission] = {}
        size = 0
        with file.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            for number, line in _lines(stream):
                try:
                    batch[number] = _parse(line, tenant)
                except Refusal as refusal:
                    self.note(f"line {number}", refusal)
                size += len(line)
                if len(batch) >= BATCH_LINES or size >= BATCH_CHARACTERS:
                    self.store(tenant, producer, batch)
                    batch, size = {}, 0
        self.store(tenant, producer, batch)
        if not self.counts:
            raise CommandError(f"{file} holds no items.")

    def store(self, tenant: Tenant, producer: str, batch: dict[int, Submission]) -> None:
        cases = {n: each for n, each in batch.items() if isinstance(each, CaseSubmission)}
        rows = {n: each for n, each in batch.items() if isinstance(each, AdjudicationSubmission)}
        results = [
            *submit_cases(tenant, producer, list(cases.values())),
            *submit_adjudications(tenant, producer, list(rows.values())),
        ]
        for number, result in zip([*cases, *rows], results, strict=True):
            self.note(f"line {number}", result)


def _lines(stream: TextIO) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. One past the limit is cut short, never read whole."""
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = stream.readline(LONGEST_LINE)
        if not line.isspace():
            yield number, line


def _parse(line: str, tenant: Tenant) -> Submission:
    if len(line) > LONGEST_LINE:
        raise Invalid("", "a line can be at most 32 MB")
    try:
        if "\0" in line:  # as every other byte of UTF-16 is
            raise UnicodeError
        line.encode()
        data = limits.parse_json(line)
    except UnicodeError:
        raise Invalid("", f"{limits.NOT_UTF8}; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at column {error.colno} ({error.msg})"
        raise Invalid("", f"{problem}; each line must be one whole object") from None
    except ValueError as error:
        raise Invalid("", str(error)) from None
    is_row = isinstance(data, dict) and not data.keys().isdisjoint({"handle_id", "predicate"})
    submission = AdjudicationSubmission.parse(data) if is_row else CaseSubmission.parse(data)
    if submission.tenant_id not in {"", tenant.public_id}:
        raise Invalid("tenant_id", f"is not the id of {tenant.slug}")
    if isinstance(submission, CaseSubmission) and submission.case_id is None:
        # The same on every run. Keyed, because an id outlives erasure and must not give text away.
        keyed = salted_hmac(__name__, digests.sha256(data), algorithm="sha256")
        submission.case_id = f"hrev_{keyed.hexdigest()[:32]}"
    return submission
