"""Taking work in. It is safe to repeat, and one refused submission blocks no other."""

from reviewqueue.domain.intake.adjudications import submit_adjudications
from reviewqueue.domain.intake.cases import submit_cases
from reviewqueue.domain.intake.receipts import Receipt
from reviewqueue.domain.intake.submissions import AdjudicationSubmission, CaseSubmission

__all__ = [
    "AdjudicationSubmission",
    "CaseSubmission",
    "Receipt",
    "submit_adjudications",
    "submit_cases",
]
