from typing import Any
from uuid import uuid4


class HumanOracle:
    """Makes a mempill engine queue each conflict, for a bridge to take to the reviewers."""

    def request_adjudication(self, agent_id: str, request: dict[str, Any]) -> str:
        # The engine calls this under its write lock and before the row exists: do nothing else.
        return str(uuid4())
