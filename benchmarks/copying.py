"""A large database, made quickly: 10,000 real items, then copies of their rows, a day apart.

The copies' digests are true, so they can be decided and released. Their chain is not.
"""

from datetime import timedelta
from itertools import cycle
from typing import Any
from unittest import mock

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import CharField, DateTimeField, F, Max, Model, Value
from django.db.models.functions import Concat, Left
from django.utils import timezone

from benchmarks import driving
from reviewqueue.domain import intake, searching
from reviewqueue.domain.insights import rolling
from reviewqueue.domain.locking import locked
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import (
    Action,
    Adjudication,
    Case,
    Delivery,
    Item,
    LedgerEntry,
    Line,
    SearchEntry,
    Tenant,
)
from tests.support import build, payloads

ORIGINALS = 10_000
TABLES = (Item, Case, Line, Adjudication, LedgerEntry, SearchEntry)


def fill(size: int, tenants: int, decided: float) -> None:
    """The tenants are t0, t1 and so on. Of five items one is a line, and the rest are cases."""
    copies, each = size // ORIGINALS, ORIGINALS // tenants
    now = timezone.now
    with mock.patch.object(timezone, "now", side_effect=lambda: now() - timedelta(days=copies)):
        for number in range(tenants):
            _originals(build.tenant(f"t{number}", undo=5), number * each, each, decided)
    Item.objects.exclude(delivery="").update(delivery=Delivery.APPLIED)
    while searching.catch_up():
        pass
    last = {model: model.objects.aggregate(last=Max("pk"))["last"] for model in TABLES}
    sequence = LedgerEntry.objects.aggregate(last=Max("sequence"))["last"]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size=-1000000")
        for number in range(1, copies):
            with transaction.atomic():
                for model in TABLES:
                    _copy(cursor, model, number, last, sequence)
        for statement in connection.ops.sequence_reset_sql(no_style(), TABLES[:-1]):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have by now
    while rolling.catch_up():
        pass
    connection.close()


def _originals(tenant: Tenant, start: int, count: int, decided: float) -> None:
    priorities = cycle(["medium", "medium", "high"])
    cases, rows = [], []
    for number in range(start, start + count):
        if number % 5 == 4:
            row = payloads.row(subject=str(number), agent_id=f"agent-{number % 7}")
            rows.append(intake.AdjudicationSubmission.parse(row))
        else:
            case = driving.case(number, priority=next(priorities))
            cases.append(intake.CaseSubmission.parse(case))
    steps = []
    for submit, submissions, choices in (
        (intake.submit_cases, cases, [Action.APPROVE] * 9 + [Action.REJECT]),
        (intake.submit_adjudications, rows, [Action.INCUMBENT] * 9 + [Action.ABSTAIN]),
    ):
        items = [receipt.item for receipt in submit(tenant, "default", submissions)]
        for item, action in zip(items[: int(decided * len(items))], cycle(choices)):
            steps.append(Step(item, action, build.PROGRAM))
            if action == Action.APPROVE:
                steps.append(Step(item, Action.RELEASE, build.PROGRAM, release_id="sent"))
    with locked(tenant.pk):
        settle(tenant, steps)


def _copy(cursor: Any, model: type[Model], number: int, last: dict, sequence: int) -> None:
    strides = {"id": last[model], "item": last[Item], "sequence": sequence}
    values = []
    for field in model._meta.concrete_fields:
        value: Any = F(field.attname)
        if field.name in strides:
            value += number * strides[field.name]
        elif field.name in {"public_id", "handle_id"}:
            value = Concat(value, Value(f"-{number}"), output_field=CharField())
        elif field is Line.key.field:
            value = Concat(Left(value, 60), Value(f"{number:04}"), output_field=CharField())
        elif isinstance(field, DateTimeField) and not field.null:
            value += timedelta(days=number)
        values.append(value)
    originals = model.objects.filter(pk__lte=last[model]).order_by("pk").values_list(*values)
    select, params = originals.query.sql_with_params()
    columns = ", ".join(connection.ops.quote_name(f.column) for f in model._meta.concrete_fields)
    cursor.execute(f"INSERT INTO {model._meta.db_table} ({columns}) {select}", params)
