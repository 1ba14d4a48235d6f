"""What the harness runs in a Django of its own, on the nodes' database."""

import re
from collections import defaultdict
from io import StringIO
from math import inf
from pathlib import Path

from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from reviewqueue import installation
from reviewqueue.domain import ledger
from reviewqueue.domain.audit import scrubbing
from reviewqueue.models import Adjudication, Item, LedgerEntry, Message, Tenant, Watch
from reviewqueue.models.triggers import TABLE
from tests.soak import state
from tests.soak.journal import planted_in
from tests.webhooks.support import add_inside as add_webhook  # noqa: F401

CHANGE = f"UPDATE {TABLE} SET actor = 'someone else' WHERE sequence = 2"
DROP_THE_TRIGGER = {
    "sqlite": "DROP TRIGGER ledger_refuses_update",
    "postgresql": f"DROP TRIGGER ledger_refuses_change ON {TABLE}",
}


def checkpoints():
    return [(tenant.slug, *ledger.head(tenant)) for tenant in Tenant.objects.all()]


def end_the_channels_rest():
    """As if a minute had passed, or a run would see few notifications."""
    Watch.objects.update(resting_until=timezone.now())


def snapshot():
    ledgers, histories, verdicts = defaultdict(list), defaultdict(list), defaultdict(dict)
    for row in LedgerEntry.objects.select_related("tenant", "note").order_by("sequence"):
        ledgers[row.tenant.slug].append(entry := _entry(row))
        if not row.is_event:
            histories[row.item_id].append(entry)
    for item_id, handle, verdict in Adjudication.objects.values_list(
        "item", "handle_id", "verdict"
    ):
        verdicts[item_id][handle] = verdict
    erased = dict(LedgerEntry.objects.filter(action="erased").values_list("item", "sequence"))
    items = {
        item.public_id: state.Item(
            item.tenant.slug,
            item.status,
            histories[item.pk],
            deadline=item.expires_at.timestamp() if item.expires_at else inf,
            text=item.case.candidate_text if hasattr(item, "case") else "",
            subject=item.line.subject if hasattr(item, "line") else "",
            verdicts=verdicts[item.pk],
            delivery=item.delivery,
            erased=erased.get(item.pk, 0),
        )
        for item in Item.objects.select_related("tenant", "case", "line").order_by("pk")
    }
    unsent = Message.objects.filter(state="waiting").count()
    return state.State(items, dict(ledgers), unsent, scrubbing.owed())


def words_in_tables():
    """In every column of every table, whether or not erasure knows of it."""
    with connection.cursor() as cursor:
        found = set()
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            found |= planted_in(str(cursor.fetchall()))
    return frozenset(found)


def database_files():
    """On PostgreSQL, after what the manual has an operator do, and without the WAL."""
    if connection.vendor == "sqlite":
        file = installation.sqlite_file()
        return list(file.parent.glob(f"{file.name}*"))
    for statement in (*_advice_after_erasure(), "CHECKPOINT"):
        _execute(statement)
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('data_directory')")
        return [path for path in Path(cursor.fetchone()[0], "base").rglob("*") if path.is_file()]


def gather_statistics():
    """As autovacuum does in a longer run. They quote the rows."""
    if connection.vendor == "postgresql":
        _execute("ANALYZE")


def _advice_after_erasure():
    manual = (Path(__file__).parents[2] / "docs/auditing.md").read_text()
    return re.search(r"`([^`]*VACUUM FULL[^`]*);`", manual)[1].split(";")


def whole_ledger():
    return str(list(LedgerEntry.objects.values_list()))


def audit_problem():
    try:
        call_command("verify_audit", stdout=StringIO(), stderr=StringIO())
    except CommandError as error:
        return str(error)
    return ""


def tamper():
    """Leaves nothing changed."""
    with transaction.atomic():
        removal = f"DELETE FROM {TABLE} WHERE is_event"
        refused = {statement: _is_refused(statement) for statement in (CHANGE, removal)}
        _execute(DROP_THE_TRIGGER[connection.vendor])
        _execute(CHANGE)
        detected = "Entry 2 " in audit_problem()
        transaction.set_rollback(True)
    return state.Tampering(refused, detected)


def _is_refused(statement):
    try:
        with transaction.atomic():
            _execute(statement)
    except IntegrityError as error:
        return "append-only" in str(error)
    return False


def _execute(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def _entry(row):
    return state.Entry(
        row.sequence,
        row.action,
        row.actor,
        row.via,
        reason=ledger.reason_of(row)[0],
        choice=row.detail.get("choice", ""),
        release_id=row.release_id,
        version=row.version,
        at=row.at.timestamp(),
        hash=row.hash,
    )
