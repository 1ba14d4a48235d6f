from uuid import uuid4

from director_ai.core.guard_control import GuardDecision, RiskEnvelope, VerifierSignal
from director_ai.core.runtime.correction import CorrectionProposal

TEXT = "Jo Bloggs is owed 4,111 euros."
CASE = {"candidate_text": TEXT, "evidence_refs": ["kb://refunds"]}


def guard(decision="warn"):
    return GuardDecision(
        decision,
        0.75,
        0.5,
        0.9,
        "refunds",
        "contradicts the policy",
        "The amount is unsupported.",
        ["kb://refunds"],
        [VerifierSignal("nli", "text", 0.75, "contradiction", 0.5, 0.9)],
        RiskEnvelope("text", "costly", "financial", 0.6, 0.9),
    )


def proposal(decision="warn"):
    return CorrectionProposal("correction-1", TEXT, ["kb://refunds"], guard(decision))


def safety_event():
    return guard("halt").to_safety_event(hook_id="support.bot", hook_scope="streaming")


def conflict(incumbent, challenger, **fields):
    """A row of a memory store's pending list."""
    return {
        "handle_id": str(uuid4()),
        "agent_id": "assistant",
        "subject": "acme",
        "predicate": "ceo",
        "incumbent_value": incumbent,
        "challenger_value": challenger,
        **fields,
    }
