"""Batches: each item is checked and answered by itself, so a bad one blocks no other."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, SkipValidation

from reviewqueue.api.callers import Caller
from reviewqueue.api.schemas import Error, Result, Results
from reviewqueue.domain.intake import Receipt
from reviewqueue.domain.limits import BATCH
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.shapes import Shape
from reviewqueue.models import Tenant

S = TypeVar("S", bound=Shape)
T = TypeVar("T")
Answer = Receipt | Refusal


class Batch(Shape, Generic[S]):
    items: Annotated[list[SkipValidation[S]], Field(max_length=BATCH)]


def by_tenant(
    items: Sequence[Any],
    prepare: Callable[[Any], tuple[Tenant, T]],
    handle: Callable[[Tenant, list[T]], Sequence[Answer]],
) -> Results:
    """Check every item, then hand each tenant's share over at once."""
    answers: dict[int, Answer] = {}
    shares: dict[Tenant, dict[int, T]] = defaultdict(dict)
    for index, item in enumerate(items):
        try:
            tenant, prepared = prepare(item)
            shares[tenant][index] = prepared
        except Refusal as refusal:
            answers[index] = refusal
    for tenant, share in shares.items():
        answers.update(zip(share, handle(tenant, list(share.values())), strict=True))
    return Results(results=[_result(answers[index]) for index in range(len(items))])


def submit(
    caller: Caller,
    items: Sequence[Any],
    tenant_id: str | None,
    shape: type[Any],
    intake: Callable[[Tenant, str, list[Any]], Sequence[Answer]],
) -> Results:
    def prepare(item: Any) -> tuple[Tenant, Any]:
        submission = shape.parse(item)
        return caller.tenant(submission.tenant_id or tenant_id), submission

    return by_tenant(items, prepare, lambda tenant, share: intake(tenant, caller.producer, share))


def in_one_transaction(tenant: Tenant, changes: list[Callable[[], Receipt]]) -> list[Answer]:
    answers: list[Answer] = []
    with locked(tenant.pk):
        for change in changes:
            try:
                answers.append(change())
            except Refusal as refusal:
                answers.append(refusal)
    return answers


def only(answers: Sequence[Answer]) -> Receipt:
    """The answer to a batch of one."""
    if isinstance(answer := answers[0], Refusal):
        raise answer
    return answer


def _result(answer: Answer) -> Result:
    if isinstance(answer, Refusal):
        error = Error(code=answer.code, detail=str(answer), status=None)
        return Result(outcome="refused", error=error)
    outcome = "created" if answer.created else "exists"
    return Result.model_validate(
        {"outcome": outcome, "id": answer.id, "status": answer.item.status}
    )
