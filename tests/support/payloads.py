"""Bodies as producers send them."""

from uuid import uuid4

TEXT = "Refunds are possible for 90 days."


def case(text=TEXT, **fields):
    return {"candidate_text": text, "evidence_refs": ["kb://refunds"], **fields}


def row(incumbent="Alice", challenger="Bob", *, sides=None, **fields):
    """A claim's ref is made from its value, so rows that share a value share that claim.

    `sides` adds details: {"incumbent": {"criticality": "Critical"}}.
    """
    payload = {
        side: {"claim_ref": f"ref-{value}"[:100], **(sides or {}).get(side, {})}
        for side, value in (("incumbent", incumbent), ("challenger", challenger))
    }
    return {
        "handle_id": str(uuid4()),
        "agent_id": "agent",
        "subject": "acme",
        "predicate": "ceo",
        "incumbent_value": incumbent,
        "challenger_value": challenger,
        "request_payload": payload,
        **fields,
    }
