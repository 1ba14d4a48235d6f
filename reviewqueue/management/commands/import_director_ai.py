import sqlite3
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from reviewqueue.domain import limits
from reviewqueue.domain.intake.histories import PastCase, import_cases
from reviewqueue.domain.refusals import Invalid, Refusal
from reviewqueue.management.base import find_tenant
from reviewqueue.management.importing import ImportCommand, printable
from reviewqueue.models import Tenant

BATCH = 200
AS_THEY_ARE = ("case_id", "candidate_text", "request_id", "source_kind", "reason")
AS_JSON = ("evidence_refs", "safety_event", "metadata")
COLUMNS = ", ".join((*AS_THEY_ARE, *AS_JSON, "tenant_id", "status", "created_at", "release_id"))


class Command(ImportCommand):
    help = "Move in a director-ai review.db with its history. Safe to repeat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--tenant", help="takes the cases that name none")
        parser.add_argument("--dry-run", action="store_true", help="check, and change nothing")

    def load(self, file: Path, producer: str, **options: Any) -> None:
        self.tenants = {tenant.public_id: tenant for tenant in Tenant.objects.all()}
        if options["tenant"] is not None:
            self.tenants[""] = find_tenant(options["tenant"])
        uri = f"{file.resolve(strict=True).as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as source:
                source.row_factory = sqlite3.Row
                # By default one damaged cell would stop the import, with an error that quotes it.
                source.text_factory = lambda cell: cell.decode(errors="surrogateescape")
                source.execute("BEGIN")  # one snapshot, even if its program is still running
                # The file has no index on a decision's case, so a temporary copy is given one.
                source.execute("CREATE TEMP TABLE past AS SELECT * FROM human_review_decisions")
                source.execute("CREATE INDEX temp.by_case ON past (case_id, timestamp)")
                cases = self.read(source)
                while batch := list(islice(cases, BATCH)):
                    self.store(batch, producer, options["dry_run"])
        except sqlite3.Error as error:
            problem = f"{file} is not a director-ai review queue: {error}"
            raise CommandError(printable(problem)) from None

    def read(self, source: sqlite3.Connection) -> Iterator[tuple[Tenant, PastCase]]:
        for row in source.execute(f"SELECT {COLUMNS} FROM human_review_cases ORDER BY rowid"):  # noqa: S608
            try:
                yield self.tenant_of(row), _read(source, row)
            except Refusal as refusal:
                self.note(f"case {row['case_id']!s:.200}", refusal)

    def store(self, batch: list[tuple[Tenant, PastCase]], producer: str, dry_run: bool) -> None:
        shares: dict[Tenant, list[PastCase]] = defaultdict(list)
        for tenant, past in batch:
            shares[tenant].append(past)
        for tenant, cases in shares.items():
            with transaction.atomic():
                results = import_cases(tenant, producer, cases)
                transaction.set_rollback(dry_run)
            for past, result in zip(cases, results, strict=True):
                self.note(f"case {past.case.case_id}", result)

    def tenant_of(self, row: sqlite3.Row) -> Tenant:
        if tenant := self.tenants.get(row["tenant_id"]):
            return tenant
        if row["tenant_id"]:
            raise Invalid("", f"no tenant has the id {row['tenant_id']!r}; see create_tenant --id")
        raise Invalid("", "it names no tenant; give one with --tenant")


def _read(source: sqlite3.Connection, row: sqlite3.Row) -> PastCase:
    try:
        decisions = source.execute(
            "SELECT * FROM past WHERE case_id = ? ORDER BY timestamp, rowid", [row["case_id"]]
        )
        parsed = {name: limits.parse_json(row[name]) for name in AS_JSON if row[name]}
        past = [_decision(each, row["release_id"]) for each in decisions]
    except (IndexError, TypeError, ValueError):
        raise Invalid("", "its row is damaged, or is not in director-ai's format") from None
    case = {name: row[name] for name in AS_THEY_ARE} | parsed
    return PastCase.parse(
        {"case": case, "status": row["status"], "created_at": row["created_at"], "decisions": past}
    )


def _decision(row: sqlite3.Row, release_id: str) -> dict[str, Any]:
    common = {name: row[name] for name in ("decision_id", "reviewer_id", "action")}
    if row["action"] == "release":  # its reason and metadata are boilerplate
        return common | {"at": row["timestamp"], "release_id": release_id}
    metadata = limits.parse_json(row["metadata"] or "{}")
    return common | {"at": row["timestamp"], "reason": row["reason"], "metadata": metadata}
