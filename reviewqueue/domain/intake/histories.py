"""Cases that arrive with a past: decided elsewhere, and moved here with their decisions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from reviewqueue.domain import transitions
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.intake.cases import submit_cases
from reviewqueue.domain.intake.receipts import Receipt
from reviewqueue.domain.intake.submissions import CaseSubmission
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import BeingDecided, Conflict, Refusal
from reviewqueue.domain.settling import Step, settle
from reviewqueue.domain.shapes import Id, Metadata, OptionalId, Reason, Shape, Time
from reviewqueue.models import Action, ActorType, Decision, Item, Status, Tenant


class PastDecision(Shape):
    decision_id: Id
    reviewer_id: Id
    action: Literal["approve", "reject", "request_retry", "release"]
    reason: Reason = ""
    metadata: Metadata = Field(default_factory=dict)
    release_id: OptionalId = ""
    at: Time


class PastCase(Shape):
    case: CaseSubmission
    status: str
    created_at: Time
    decisions: list[PastDecision]

    @model_validator(mode="after")
    def _status_follows_from_decisions(self) -> Self:
        status = Status.PENDING
        for decision in self.decisions:
            transition = transitions.TRANSITIONS[decision.action]
            if status not in transition.sources:
                actions = ", ".join(each.action for each in self.decisions)
                raise ValueError(f"its decisions contradict each other: {actions}")
            status = transition.target
        if status != self.status:
            raise ValueError(f"its decisions leave it {status}, which is not its status")
        return self


def import_cases(
    tenant: Tenant, producer: str, cases: Sequence[PastCase]
) -> list[Receipt | Refusal]:
    """Store each case, and whichever of its decisions are not here yet. Answers for each."""
    with locked(tenant.pk) as tenant:
        results = submit_cases(tenant, producer, [each.case for each in cases])
        items = [each.item for each in results if isinstance(each, Receipt)]
        known = defaultdict(set)
        for item_id, detail in Decision.objects.filter(item__in=items).values_list(
            "item", "detail"
        ):
            known[item_id].add(detail.get("decision_id"))
        steps, new = [], []
        for index, (past, receipt) in enumerate(zip(cases, results, strict=True)):
            if isinstance(receipt, Refusal):
                continue
            item = receipt.item
            if receipt.created:
                item.created_at = item.updated_at = past.created_at
                new.append(item)
            try:
                steps += _steps(
                    item, [d for d in past.decisions if d.decision_id not in known[item.pk]]
                )
            except Refusal as refusal:
                results[index] = refusal
        moved = {step.item.pk for step in steps}
        Item.objects.bulk_update(new, ["created_at"])
        Item.objects.bulk_update([item for item in new if item.pk not in moved], ["updated_at"])
        if steps:
            settle(tenant, steps)
    return results


def _steps(item: Item, decisions: Sequence[PastDecision]) -> list[Step]:
    if decisions and item.held:
        raise BeingDecided
    if decisions and (item.case.edited_text or not transitions.allows(item, decisions[0].action)):
        raise Conflict(f"It has been decided in both places; here it is {item.status}.")
    return [
        Step(
            item,
            Action(each.action),
            Actor(each.reviewer_id, ActorType.IMPORTED),
            each.reason,
            each.metadata,
            release_id=each.release_id,
            detail={"decision_id": each.decision_id},
            at=each.at,
        )
        for each in decisions
    ]
