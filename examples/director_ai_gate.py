"""Hold a director-ai correction until a person approves it.

Needs REVIEWQUEUE_URL, REVIEWQUEUE_TOKEN and reviewqueue-client[director-ai].
"""

from director_ai.core.guard_control import GuardDecision, RiskEnvelope, VerifierSignal
from director_ai.core.runtime.correction import CorrectionProposal

from reviewqueue_client import HumanReviewQueue

# In a real program, director-ai's CorrectionLoop makes the proposal.
proposal = CorrectionProposal(
    proposal_id="correction-1",
    candidate_text="Refunds are possible for 30 days.",
    evidence_refs=["kb://refunds"],
    guard_decision=GuardDecision(
        decision="warn",
        risk_score=0.42,
        confidence_low=0.35,
        confidence_high=0.5,
        policy_id="refunds",
        reason="the first answer contradicted the policy",
        tenant_safe_explanation="The answer was corrected against the refund policy.",
        evidence_refs=["kb://refunds"],
        verifier_signals=[VerifierSignal("nli", "text", 0.42, "uncertain", 0.35, 0.5)],
        risk_envelope=RiskEnvelope("text", "reversible", "financial", 0.6, 0.9),
    ),
)

with HumanReviewQueue() as queue:
    outcome = queue.review_proposal(
        proposal,
        context={"evidence": {"kb://refunds": "Purchases can be refunded within 30 days."}},
        timeout=300,
    )

if outcome.text is not None:
    print(f"Sent: {outcome.text}")
else:
    print(f"Nothing sent: {outcome.status}")
