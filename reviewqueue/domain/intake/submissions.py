"""What producers send, through the API or in a file."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from reviewqueue.domain import durations, limits
from reviewqueue.domain.limits import KILOBYTE, MEGABYTE
from reviewqueue.domain.shapes import (
    FirstFaultOnly,
    FromTheEngine,
    Id,
    Metadata,
    NotBlank,
    OptionalId,
    Reason,
    Shape,
    Storable,
    Time,
    at_most,
)
from reviewqueue.models import Tenant

PriorityName = Literal["low", "medium", "high", "critical"]
ActionName = Literal["approve", "edit", "reject", "request_retry"]
Short = Annotated[str, Field(max_length=2000), Storable]
Value = Annotated[Any, at_most(MEGABYTE)]


def _without_blanks(refs: list[str]) -> list[str]:
    if kept := [ref for ref in refs if ref.strip()]:
        return kept
    raise ValueError("at least one is required")


class Submission(Shape):
    tenant_id: OptionalId = Field("", description="Needed when the token spans tenants.")
    priority: PriorityName | None = None
    ttl_seconds: float | None = Field(
        None,
        gt=0,
        le=durations.LONGEST.total_seconds(),
        description="In place of the tenant's time to live.",
    )
    bridge: OptionalId = Field("", description="The bridge that mirrors this from an engine.")
    source: OptionalId = Field("", description="The bridge's own id for the engine's file.")

    def deadline(self, tenant: Tenant, now: datetime) -> datetime | None:
        ttl = timedelta(seconds=self.ttl_seconds) if self.ttl_seconds else tenant.ttl
        return now + ttl if ttl else None


class Tool(Shape):
    name: str
    description: str = ""


class Context(Shape):
    """What a reviewer needs beside the candidate. As private as the candidate itself."""

    prompt: str = ""
    original_text: str = Field("", description="What a correction corrects.")
    evidence: Annotated[dict[str, str], FirstFaultOnly] = Field(
        {}, description="Evidence ref to excerpt."
    )
    guard: dict[str, Any] = Field({}, description="director-ai's GuardDecision, as a dict.")
    tool: Tool | None = Field(None, description="The candidate is this tool's JSON arguments.")
    actions: Annotated[list[ActionName], FirstFaultOnly] | None = Field(
        None, description="The reviewer's choices, if not all. Rejecting is always allowed."
    )


class CaseSubmission(Submission):
    candidate_text: Annotated[str, NotBlank, at_most(MEGABYTE)]
    evidence_refs: Annotated[list[Short], Field(max_length=200), AfterValidator(_without_blanks)]
    case_id: Id | None = Field(None, description="Send your own to make a retry safe.")
    request_id: OptionalId = ""
    source_kind: Id = "halt"
    reason: Reason = Field("", description="Auditors can read this and evidence_refs.")
    safety_event: Annotated[dict[str, Any] | None, at_most(64 * KILOBYTE)] = None
    metadata: Metadata = Field(default_factory=dict)
    retry_of: OptionalId | None = Field(None, description="The id of the earlier attempt.")
    context: Annotated[Context | None, at_most(MEGABYTE)] = None

    @model_validator(mode="after")
    def _tool_call_is_json(self) -> Self:
        if self.context and self.context.tool:
            try:
                limits.tool_arguments(self.candidate_text)
            except ValueError as error:
                raise ValueError(f"candidate_text: {error}") from None
        return self


class LineReport(Shape):
    """What the engine says of the whole subject line."""

    history: Annotated[list[dict[str, Any]], FirstFaultOnly, FromTheEngine] = Field(
        [], description="The entries of query_history."
    )
    belief: Annotated[dict[str, Any] | None, FromTheEngine] = Field(
        None, description="The belief from query_memory."
    )
    standing: Annotated[dict[str, Any] | None, FromTheEngine] = Field(
        None, description="The live claim, where the row's own incumbent has been overturned."
    )
    can_supersede: bool = Field(True, description="Whether a pick can overturn `standing`.")


class AdjudicationSubmission(Submission):
    """A row of mempill's pending list as it is. Other stores may leave out the payload."""

    handle_id: Id
    agent_id: Id
    subject: Annotated[Short, NotBlank]
    predicate: Annotated[Short, NotBlank]
    incumbent_value: Value
    challenger_value: Value
    queued_at: Time | None = None
    expires_at: Time | None = None
    status: Literal["pending"] = "pending"
    request_payload: Annotated[dict[str, Any] | None, FromTheEngine] = None
    line: LineReport | None = None

    def deadline(self, tenant: Tenant, now: datetime) -> datetime | None:
        return self.expires_at or super().deadline(tenant, now)
