"""Decided items with their text, to test a guardrail or a memory against what people chose."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.audit import exporting, formats
from reviewqueue.domain.audit.formats import File, Record
from reviewqueue.domain.periods import Period
from reviewqueue.domain.refusals import Forbidden
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Adjudication, Decision, Kind, Line, Membership, Priority, Tenant
from reviewqueue.models.prepared import Prepared

BATCH = 50  # each can hold megabytes

CHOSEN = [each.action for each in TRANSITIONS.values() if each.key]

# Rows rather than models, which would take three times as long. Each is a name and its lookup.
OF_A_CASE = {
    **{name: f"item__{name}" for name in ("request_id", "source_kind", "reason", "evidence_refs")},
    **{
        name: f"item__case__{name}"
        for name in ("candidate_text", "edited_text", "context", "metadata", "safety_event")
    },
}
COLUMNS = OF_A_CASE | {
    **{name: name for name in ("item", "kind", "action", "actor", "actor_type", "at", "detail")},
    **{name: f"item__{name}" for name in ("status", "priority", "created_at")},
    "id": "public_id",
    "preset": "reason",
    "typed": "note__text",
    "typed_metadata": "note__metadata",
}
OF_A_ROW = ("handle_id", "incumbent_value", "challenger_value", "payload", "verdict")


def export(member: Membership, period: Period) -> File:
    """The items that a reviewer decided in the period. Expiry and withdrawal label nothing."""
    if not member.manages:
        raise Forbidden("Only a manager can export text.")
    exporting.record(member.tenant, "evaluation set", period, by=Actor.person(member.user))
    return formats.as_jsonl(f"{member.tenant.slug}-evaluation", _records(member.tenant, period))


def _records(tenant: Tenant, period: Period) -> Iterator[list[Record]]:
    chosen = Decision.objects.filter(period.covering("at"), action__in=CHOSEN, item__erased_at=None)

    @Prepared
    def between(first: int, last: int) -> QuerySet[Decision, Any]:
        batch = chosen.filter(tenant=tenant, sequence__gte=first, sequence__lte=last)
        return batch.order_by("sequence").values_list(*COLUMNS.values())

    first, last = exporting.stretch(tenant, period)
    for start in range(first, last + 1, BATCH):
        found = between.rows(start, min(start + BATCH - 1, last))
        rows = [dict(zip(COLUMNS, row, strict=True)) for row in found]
        about = _lines([row["item"] for row in rows if row["kind"] == Kind.ADJUDICATION])
        # A line that is missing from `about` was erased a moment ago.
        yield [
            _record(row, about.get(row["item"]) or _case(row))
            for row in rows
            if row["kind"] == Kind.CASE or row["item"] in about
        ]


def _record(row: Record, content: Record) -> Record:
    return {
        "kind": row["kind"],
        "id": row["id"],
        "status": row["status"],
        "priority": Priority(row["priority"]).slug,
        "created_at": ledger.timestamp(row["created_at"]),
        **content,
        "decision": {
            "action": row["action"],
            "actor": row["actor"],
            "actor_type": row["actor_type"],
            "at": ledger.timestamp(row["at"]),
            "reason": row["preset"] or row["typed"] or "",
            "metadata": row["typed_metadata"] or {},
            "winner": row["detail"].get("winner"),
        },
    }


def _case(row: Record) -> Record:
    return {name: row[name] for name in OF_A_CASE} | {"edited_text": row["edited_text"] or None}


def _lines(item_ids: list[int]) -> dict[int, Record]:
    if not item_ids:
        return {}
    rows = defaultdict(list)
    still_open = Adjudication.objects.filter(item__in=item_ids, settled_elsewhere=False)
    for row in still_open.values("item", *OF_A_ROW):
        rows[row.pop("item")].append(row)
    # Read after the rows, so that an erasure in between leaves the whole item out.
    lines = Line.objects.filter(pk__in=item_ids, item__erased_at=None).defer("history", "belief")
    return {
        line.pk: {
            "agent_id": line.agent_id,
            "subject": line.subject,
            "predicate": line.predicate,
            "standing": line.standing or None,
            "rows": rows[line.pk],
        }
        for line in lines
    }
