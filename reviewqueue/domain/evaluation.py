"""Decided items with their text, to test a guardrail or a memory against what people chose."""

from collections.abc import Iterator

from reviewqueue.domain import exporting, formats, ledger, lines
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.formats import File, Record
from reviewqueue.domain.periods import Period
from reviewqueue.domain.refusals import Forbidden
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Decision, Item, Membership, Priority, Tenant

BATCH = 50  # each can hold megabytes

CHOSEN = [each.action for each in TRANSITIONS.values() if each.key]


def export(member: Membership, period: Period) -> File:
    """The items that a reviewer decided in the period. Expiry and withdrawal label nothing."""
    if not member.manages:
        raise Forbidden("Only a manager can export text.")
    exporting.record(member.tenant, "evaluation set", period, by=Actor.person(member.user))
    return formats.as_jsonl(f"{member.tenant.slug}-evaluation", _records(member.tenant, period))


def _records(tenant: Tenant, period: Period) -> Iterator[list[Record]]:
    chosen = Decision.objects.filter(period.covering("at"), action__in=CHOSEN, item__erased_at=None)
    whole = chosen.select_related("note", "item__case", "item__line").order_by("sequence")
    for batch in exporting.in_batches(tenant, *exporting.stretch(tenant, period), BATCH):
        found = whole.filter(pk__in=batch).prefetch_related("item__adjudications")
        yield [_record(each.item, each) for each in found if each.item]


def _record(item: Item, decision: Decision) -> Record:
    reason, metadata = ledger.reason_of(decision)
    return {
        "kind": item.kind,
        "id": item.public_id,
        "status": item.status,
        "priority": Priority(item.priority).slug,
        "created_at": ledger.timestamp(item.created_at),
        **(_case(item) if item.is_case else _line(item)),
        "decision": {
            "action": decision.action,
            "actor": decision.actor,
            "actor_type": decision.actor_type,
            "at": ledger.timestamp(decision.at),
            "reason": reason,
            "metadata": metadata,
            "winner": decision.detail.get("winner"),
        },
    }


def _case(item: Item) -> Record:
    case = item.case
    return {
        "request_id": item.request_id,
        "source_kind": item.source_kind,
        "reason": item.reason,
        "evidence_refs": item.evidence_refs,
        "candidate_text": case.candidate_text,
        "edited_text": case.edited_text or None,
        "context": case.context,
        "metadata": case.metadata,
        "safety_event": case.safety_event,
    }


def _line(item: Item) -> Record:
    line = item.line
    fields = ("handle_id", "incumbent_value", "challenger_value", "payload", "verdict")
    return {
        "agent_id": line.agent_id,
        "subject": line.subject,
        "predicate": line.predicate,
        "standing": line.standing or None,
        "rows": [{name: getattr(row, name) for name in fields} for row in lines.open_rows(item)],
    }
