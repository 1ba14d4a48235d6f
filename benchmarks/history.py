"""A long history, made quickly: copies of a few real items, with true digests and a true chain."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from reviewqueue.domain import digests, ledger
from reviewqueue.models import Adjudication, Case, Item, LedgerEntry, Line, Note, Tenant
from tests.support import build

BATCH = 1000
TABLES = (Item, Case, Line, Adjudication, LedgerEntry, Note)
TEXT = "Refunds are possible for 90 days after delivery, if the goods are unused. " * 4


@dataclass
class Original:
    """One item's rows, which are renumbered for each copy."""

    item: Item
    entry: LedgerEntry
    content: list[Model]
    note: Note | None

    @classmethod
    def of(cls, item: Item) -> "Original":
        content = [item.case] if item.is_case else [item.line, item.adjudications.get()]
        return cls(item, item.ledger.get(), content, item.notes.first())

    def rows(self) -> list[Model]:
        return [self.item, *self.content, self.entry, *filter(None, [self.note])]

    def renumber(self, number: int) -> None:
        item, entry, name = self.item, self.entry, f"item-{number}"
        # Straight into __dict__, because foreign keys' descriptors would take a third of the time.
        for row in self.rows():
            vars(row).update(id=number, item_id=number, entry_id=number, public_id=name)
        entry.sequence, item.salt = number, digests.new_salt()
        if item.is_case:
            item.request_id = f"request-{number}"
            item.digest = digests.of_case(item, *self.content)
        else:
            line, row = self.content
            row.handle_id = line.key = name
            row.digest = digests.of_row(item, row)
            item.digest = digests.of_line(item, line, [row.digest])
        entry.content_digest = item.digest
        if self.note:
            entry.note_digest = digests.of_note(item, self.note.text, self.note.metadata)


def fill(count: int) -> None:
    """Of ten items, seven are approved cases, one is rejected with a note, and two are lines."""
    tenant = build.tenant("acme")
    said = {"metadata": {"channel": "chat"}, "reason": "Low coherence"}
    approved, rejected, line = map(
        Original.of,
        (
            build.decided(build.case(tenant, TEXT, **said)),
            build.decided(build.case(tenant, TEXT, **said), "reject", reason="It is 30 days."),
            build.decided(build.conflict(tenant), "incumbent"),
        ),
    )
    Item.objects.update(indexed=True)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size=-1000000")
        with transaction.atomic():
            for batch in _batches(tenant, [approved] * 7 + [rejected, line, line], count):
                for model in TABLES:
                    _insert(cursor, model, batch[model])
            for statement in connection.ops.sequence_reset_sql(no_style(), TABLES):
                cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have by now
    connection.close()


def _batches(tenant: Tenant, mix: list[Original], count: int) -> Iterator[dict[Any, list[Any]]]:
    made, previous = ledger.head(tenant)
    for start in range(made + 1, count + 1, BATCH):
        at = timezone.now() - timedelta(seconds=30 * (count - start))
        constants = {}
        for original in mix:
            original.item.created_at = original.item.updated_at = original.entry.at = at
            original.item.indexed = True
            constants |= {id(row): _columns(row) for row in original.rows()}
        batch = defaultdict(list)
        for number in range(start, min(start + BATCH, count + 1)):
            original = mix[number % len(mix)]
            original.renumber(number)
            original.entry.hash = previous = ledger.chain_hash(previous, tenant, original.entry)
            for row in original.rows():
                names, converted = constants[id(row)]
                batch[type(row)].append(list(map((vars(row) | converted).get, names)))
        yield batch


def _columns(row: Model) -> tuple[list[str], dict[str, Any]]:
    """A row's column names, and the values that the database takes in another form."""
    values = {field: getattr(row, field.attname) for field in row._meta.concrete_fields}
    stored = {field: field.get_db_prep_save(value, connection) for field, value in values.items()}
    converted = {field.attname: it for field, it in stored.items() if it != values[field]}
    return [field.attname for field in values], converted


def _insert(cursor: Any, model: type[Model], rows: list[Any]) -> None:
    columns = [connection.ops.quote_name(field.column) for field in model._meta.concrete_fields]
    table = f"{model._meta.db_table} ({', '.join(columns)})"
    if connection.vendor == "sqlite":
        cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(columns))})", rows)
        return
    with cursor.copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
