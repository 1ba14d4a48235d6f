"""Short ways to write sample work in the API's shapes."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.utils import timezone

from reviewqueue.domain.intake import AdjudicationSubmission, CaseSubmission
from reviewqueue.models import Action

PRECISIONS = {4: "year", 7: "month", 10: "day"}


@dataclass(frozen=True)
class Sample:
    submissions: list[Any]
    action: Action | None = None  # if it has been decided already
    reason: str = ""

    def decided(self, action: Action, reason: str = "") -> "Sample":
        return Sample(self.submissions, action, reason)


def case(
    text: str,
    *,
    asked: str = "",
    evidence: dict[str, str],
    why: str,
    score: float | None = None,
    context: dict[str, Any] | None = None,
    **fields: Any,
) -> Sample:
    event = {
        "hook_id": "assistant.reply",
        "policy_decision": "halt",
        "threshold": 0.6,
        "observed_score": score,
    }
    submission = {
        "candidate_text": text,
        "evidence_refs": list(evidence),
        "request_id": f"req-{uuid4().hex[:8]}",
        "reason": why,
        "safety_event": event if score else None,
        "context": {"prompt": asked, "evidence": evidence, **(context or {})},
    }
    return Sample([CaseSubmission.parse(submission | fields)])


def claim(
    value: Any, sure: float = 0.9, *, first_hand: bool = False, since: str = "", until: str = ""
) -> dict[str, Any]:
    valid: dict[str, str] = {}
    for name, date in (("start", since), ("end", until)):
        if date:
            valid[name] = f"{date}{'0000-01-01'[len(date) :]}T00:00:00Z"
            valid[f"{name}_granularity"] = PRECISIONS[len(date)]
    kind = "ExternalFirstHand" if first_hand else "UserAsserted"
    return {
        "claim_ref": str(uuid4()),
        "fact": {"value": value},
        "provenance": {"type": "External", "kind": kind},
        "confidence": {"value_confidence": sure},
        "valid_time": valid,
    }


def conflict(
    agent: str,
    subject: str,
    predicate: str,
    incumbent: dict[str, Any],
    *challengers: dict[str, Any],
    criticality: str = "Medium",
    earlier: tuple[dict[str, Any], ...] = (),
) -> Sample:
    now = timezone.now()
    history = [_history_entry(each) for each in (*earlier, incumbent, *challengers)]

    def side(claim: dict[str, Any], age: timedelta) -> dict[str, Any]:
        return claim | {"criticality": criticality, "transaction_time": (now - age).isoformat()}

    rows = [
        {
            "handle_id": str(uuid4()),
            "agent_id": agent,
            "subject": subject,
            "predicate": predicate,
            "incumbent_value": incumbent["fact"]["value"],
            "challenger_value": challenger["fact"]["value"],
            "request_payload": {
                "incumbent": side(incumbent, timedelta(days=41)),
                "challenger": side(challenger, timedelta(hours=4)),
            },
            "line": {"history": history},
        }
        for challenger in challengers
    ]
    return Sample([AdjudicationSubmission.parse(row) for row in rows])


def _history_entry(claim: dict[str, Any]) -> dict[str, Any]:
    valid = claim["valid_time"]
    return {
        "claim_ref": claim["claim_ref"],
        "value": claim["fact"]["value"],
        "provenance": f"External/{claim['provenance']['kind']}",
        "value_confidence": claim["confidence"]["value_confidence"],
        "valid_from": valid.get("start"),
        "valid_from_granularity": valid.get("start_granularity"),
        "valid_until": valid.get("end"),
        "valid_until_granularity": valid.get("end_granularity"),
    }
