"""A whole review as one operation: enqueue, wait, then release or withdraw."""

from asyncio import CancelledError
from contextlib import suppress
from dataclasses import replace
from typing import Unpack
from uuid import uuid4

from reviewqueue_client.cases import Cases, Deadline, new_case_id, proposal_as_case
from reviewqueue_client.errors import Denied, ReviewQueueError, Unavailable
from reviewqueue_client.protocol import Operation
from reviewqueue_client.records import (
    CaseFields,
    HumanReviewCase,
    HumanReviewDecision,
    Outcome,
    Proposal,
    ProposalFields,
)

_RELEASER = "reviewqueue-client"
_RELEASE_PREFIX = "review-run-"
_OPEN = {"pending", "approved"}
# Refusals of a release after which the case is worth another look.
_PASSING = {"paused", "wrong_state", "erased"}
_PAUSE = 1.0  # seconds between tries at a release that has to wait


def review(
    cases: Cases, *, timeout: float | None = None, **fields: Unpack[CaseFields]
) -> Operation[Outcome]:
    """Hold a text until a person decides, and release it if they approve.

    Takes `enqueue_case`'s arguments. After `timeout` seconds the case is withdrawn. With a
    `case_id`, a second run takes up the same case and gets the same outcome.
    """
    deadline = Deadline(timeout)
    resumable = bool(fields.get("case_id"))
    fields["case_id"] = fields.get("case_id") or new_case_id()
    case = yield from cases.enqueue_case(**fields)
    try:
        return (yield from conclude(cases, case, deadline, resumed=resumable))
    except (KeyboardInterrupt, CancelledError):
        # Nobody could come back for this case, so spare the reviewers.
        if not resumable:
            with suppress(ReviewQueueError):
                yield from cases.withdraw(case.case_id, tenant_id=case.tenant_id)
        raise


def review_proposal(
    cases: Cases,
    proposal: Proposal,
    *,
    timeout: float | None = None,
    **fields: Unpack[ProposalFields],
) -> Operation[Outcome]:
    """`review` for a director-ai CorrectionProposal."""
    return review(cases, timeout=timeout, **proposal_as_case(proposal, fields))


def conclude(
    cases: Cases, case: HumanReviewCase, deadline: Deadline, *, resumed: bool
) -> Operation[Outcome]:
    """See a case to its end.

    The server orders a last-moment approval and the time-out's withdrawal, and the outcome is
    read from its record: the text comes back if and only if the case ends as released.
    """
    # A release carries the id of the run that made it. That tells a lost response of this run
    # from a replay of another, which the server cannot.
    own_release = f"{_RELEASE_PREFIX}{uuid4().hex}"
    already_over = resumed and case.status not in _OPEN
    while case.status in _OPEN or _replayable(case):
        try:
            case = yield from _watch(cases, case, deadline)
            if case.status == "approved" or _replayable(case):
                release_id = case.release_id or own_release
                replayed = release_id != own_release
                return (yield from _released(cases, case, release_id, replayed=replayed))
        except (Unavailable, Denied) as error:
            passing = isinstance(error, Unavailable) or error.code in _PASSING
            if not passing or (case.status == "released" and not deadline.remaining):
                raise
            yield min(_PAUSE, deadline.remaining)
        if case.status in _OPEN and not deadline.remaining:
            case = yield from _withdraw(cases, case)
    verdict = yield from _verdict(cases, case)
    retry = None
    if case.status == "retry_requested" and not case.erased:
        retry = yield from cases.retry_payload(case.case_id, tenant_id=case.tenant_id)
    return replace(_outcome(case, verdict, replayed=already_over), retry_payload=retry)


def _replayable(case: HumanReviewCase) -> bool:
    return case.release_id.startswith(_RELEASE_PREFIX) and not case.erased


def _watch(cases: Cases, case: HumanReviewCase, deadline: Deadline) -> Operation[HumanReviewCase]:
    if case.status == "pending":
        return cases.wait(case.case_id, timeout=deadline.remaining, tenant_id=case.tenant_id)
    return cases.get_case(case.case_id, tenant_id=case.tenant_id)


def _released(
    cases: Cases, case: HumanReviewCase, release_id: str, *, replayed: bool
) -> Operation[Outcome]:
    # The release comes last, so that no later failure can cost the caller its text.
    verdict = yield from _verdict(cases, case)
    text = yield from cases.release(
        case.case_id,
        tenant_id=case.tenant_id,
        reviewer_id=_RELEASER,
        release_id=release_id,
        idempotency_key=release_id,
    )
    return replace(_outcome(case, verdict, replayed=replayed), status="released", text=text)


def _withdraw(cases: Cases, case: HumanReviewCase) -> Operation[HumanReviewCase]:
    try:
        return (yield from cases.withdraw(case.case_id, tenant_id=case.tenant_id))
    except Denied as error:
        if error.code not in {"wrong_state", "erased"}:
            raise
    return (yield from cases.get_case(case.case_id, tenant_id=case.tenant_id))


def _verdict(cases: Cases, case: HumanReviewCase) -> Operation[HumanReviewDecision | None]:
    history = yield from cases.decisions(case.case_id, tenant_id=case.tenant_id)
    return next((row for row in reversed(history) if row.action != "release"), None)


def _outcome(
    case: HumanReviewCase, verdict: HumanReviewDecision | None, *, replayed: bool
) -> Outcome:
    return Outcome(
        case_id=case.case_id,
        tenant_id=case.tenant_id,
        status=case.status,
        text=None,
        edited=case.edited,
        reviewer_id=verdict.reviewer_id if verdict else "",
        reason=verdict.reason if verdict else "",
        retry_payload=None,
        replayed=replayed,
    )
