import secrets
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.domain import digests, mirroring
from reviewqueue.domain.intake.receipts import Receipt
from reviewqueue.domain.intake.submissions import CaseSubmission
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Conflict, Erased, Invalid, Refusal
from reviewqueue.domain.shapes import dig_id, dig_number
from reviewqueue.domain.webhooks import outbox
from reviewqueue.models import Case, Item, Kind, Priority, Tenant
from reviewqueue.models.prepared import Prepared
from reviewqueue.models.writing import insert, new


def submit_cases(
    tenant: Tenant, producer: str, submissions: Sequence[CaseSubmission]
) -> list[Receipt | Refusal]:
    """Store the cases in one transaction. Answers for each, in order."""
    now = timezone.now()
    # Built before the lock is taken, since reviewers wait on it.
    items = [_build(tenant, producer, each, now) for each in submissions]
    named = {id_ for each in submissions for id_ in (each.case_id, each.retry_of) if id_}
    with locked(tenant.pk) as tenant:
        bridges = mirroring.bridges(tenant, producer, {each.bridge for each in submissions})
        known = {item.public_id: item for item in _stored(tenant, named)}
        results: list[Receipt | Refusal] = []
        for item, submission in zip(items, submissions, strict=True):
            if submission.bridge:
                item.bridge = bridges[submission.bridge]
            try:
                results.append(_admit(item, known))
            except Refusal as refusal:
                results.append(refusal)
        added = [each.item for each in results if isinstance(each, Receipt) and each.created]
        insert(added)
        insert([item.case for item in added])
        outbox.created(tenant, added)
    return results


def _stored(tenant: Tenant, ids: set[str]) -> Iterable[Item]:
    if len(ids) <= 1:  # as in every call but a batch
        return [item for id_ in ids for item in _one.objects(tenant, id_)]
    return tenant.items.filter(kind=Kind.CASE, public_id__in=ids).select_related("case")


@Prepared
def _one(tenant: Tenant, public_id: str) -> QuerySet[Item]:
    return Item.objects.filter(tenant=tenant, kind=Kind.CASE, public_id=public_id)


def _build(tenant: Tenant, producer: str, submission: CaseSubmission, now: datetime) -> Item:
    context = submission.context.model_dump(exclude_defaults=True) if submission.context else {}
    item = new(
        Item,
        tenant_id=tenant.pk,
        kind=Kind.CASE,
        public_id=submission.case_id or _new_id(now),
        producer=producer,
        priority=Priority[(submission.priority or "medium").upper()],
        created_at=now,
        updated_at=now,
        expires_at=submission.deadline(tenant, now),
        request_id=submission.request_id,
        retry_of=submission.retry_of or "",
        source_kind=submission.source_kind,
        reason=submission.reason,
        evidence_refs=submission.evidence_refs,
        source=submission.source,
        salt=digests.new_salt(),
        **_guard_summary(submission.safety_event, context.get("guard")),
    )
    case = new(
        Case,
        candidate_text=submission.candidate_text,
        context=context,
        metadata=submission.metadata,
        safety_event=submission.safety_event or {},
    )
    item.tenant, case.item = tenant, item
    item.digest = digests.of_case(item, case)
    return item


def _new_id(now: datetime) -> str:
    """It starts with the time, so that a batch writes to a few pages of the index, not one each."""
    return f"hrev_{int(now.timestamp()):09x}{secrets.randbits(92):023x}"


def _guard_summary(event: dict[str, Any] | None, guard: dict[str, Any] | None) -> dict[str, Any]:
    """The part of a safety event, or else of a guard's decision, that auditors may read."""
    if event:
        return {
            "hook": dig_id(event, "hook_id"),
            "policy_decision": dig_id(event, "policy_decision"),
            "threshold": dig_number(event, "threshold"),
            "score": dig_number(event, "observed_score"),
        }
    if guard:
        return {
            "policy_decision": dig_id(guard, "decision"),
            "threshold": dig_number(guard, "risk_envelope", "calibrated_threshold"),
            "score": dig_number(guard, "risk_score"),
        }
    return {}


def _admit(item: Item, known: dict[str, Item]) -> Receipt:
    if stored := known.get(item.public_id):
        if (stored.producer, stored.mirrored) != (item.producer, item.mirrored):
            raise Conflict
        if stored.erased_at:
            raise Erased
        if digests.as_submitted(stored, stored.case) != digests.as_submitted(item, item.case):
            raise Conflict
        if stored.pk:
            mirroring.rehome(stored, item.bridge, item.source)
        return Receipt(stored.public_id, stored, created=False)
    if item.retry_of:
        earlier = known.get(item.retry_of)
        if earlier is None or earlier.producer != item.producer:
            raise Invalid("retry_of", "names no case of this producer")
    known[item.public_id] = item
    return Receipt(item.public_id, item, created=True)
