"""A varied year of work for `benchmarks.insights`, made inside the database.

The rows are copies of one real item and its entry. They have no text, and their hashes are false.
"""

from functools import cache

from django.db import connection, transaction
from django.db.models import Model
from django.test import Client

from reviewqueue.domain.insights import rolling
from reviewqueue.models import Item, LedgerEntry, Rollup
from tests.support import build

YEAR = 365 * 86_400
TARGETS = {"critical": 900, "high": 3600, "medium": 14_400, "low": 86_400}


def fill(decisions: int) -> None:
    """50 reviewers, 19 programs, 20 reasons, and a second opinion on one item in twenty."""
    tenant = build.tenant("acme", response_targets=TARGETS)
    build.member(tenant, "vic", "viewer")
    build.decided(build.case(tenant))
    Item.objects.update(indexed=True)
    waited = "(1 + n * 7919 % 400) * (1 + n % 37) * (5 - n % 4)"  # seconds, up to 20 hours
    settled = f"({decisions} - n) * {YEAR} / {decisions}"  # seconds ago
    pending = f"n > {decisions}"
    item = {
        "id": "n",
        "public_id": "'item-' || n",
        "producer": "'program-' || (n * n % 37)",
        "priority": "n % 4",
        "status": f"CASE WHEN {pending} THEN 'pending' ELSE 'approved' END",
        "created_at": _ago(f"CASE WHEN {pending} THEN {waited} * 20 ELSE {settled} + {waited} END"),
    }
    entry = {
        "id": "2 * n",
        "sequence": "2 * n",
        "item_id": "n",
        "at": _ago(settled),
        "action": "CASE WHEN n % 7 = 0 THEN 'reject' ELSE 'approve' END",
        "reason": "CASE WHEN n % 7 = 0 THEN 'Reason ' || (n % 20) ELSE '' END",
        "actor": "'reviewer-' || (n / 9 % 50)",
        "actor_type": "'person'",
    }
    vote = entry | {
        "id": "2 * n - 1",
        "sequence": "2 * n - 1",
        "action": "'vote'",
        "actor": "'reviewer-' || ((n / 9 + 1) % 50)",
        "detail": """'{"choice":"approve"}'""",
    }
    if connection.vendor == "sqlite":
        _execute("PRAGMA cache_size=-1000000")
    with transaction.atomic():
        _copy(Item, item, range(2, decisions + decisions // 10 + 1))
        _copy(LedgerEntry, entry, range(2, decisions + 1))
        _copy(LedgerEntry, vote, range(3, decisions + 1, 20))
    if connection.vendor == "postgresql":
        _execute("VACUUM ANALYZE")  # as autovacuum would have by now
    connection.close()


def count() -> None:
    while rolling.catch_up():
        pass
    assert Rollup.objects.get().backlog == Item.objects.pending().count()


def view(span: str, session: str) -> None:
    cookie = {"cookie": f"sessionid={session}", "host": "localhost"}
    assert _client().get("/t/acme/insights/", {"range": span}, headers=cookie).status_code == 200


@cache
def _client() -> Client:
    return Client()


def _ago(seconds: str) -> str:
    if connection.vendor == "sqlite":
        return f"datetime('now', -({seconds}) || ' seconds')"
    return f"now() - ({seconds}) * interval '1 second'"


def _copy(model: type[Model], changes: dict[str, str], numbers: range) -> None:
    """Copy the model's first row once for each number, which the changes know as `n`."""
    table, quote = model._meta.db_table, connection.ops.quote_name
    columns = {
        quote(field.column): changes.get(field.column, f"original.{quote(field.column)}")
        for field in model._meta.concrete_fields
    }
    _execute(
        f"""WITH RECURSIVE numbers(n) AS (
            SELECT CAST({numbers.start} AS bigint)
            UNION ALL SELECT n + {numbers.step} FROM numbers WHERE n < {numbers[-1]}
        )
        INSERT INTO {table} ({", ".join(columns)})
        SELECT {", ".join(columns.values())} FROM numbers, {table} original WHERE original.id = 1"""
    )


def _execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
