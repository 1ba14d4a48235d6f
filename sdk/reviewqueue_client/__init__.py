"""Hand work to a reviewqueue server and get people's decisions back."""

from reviewqueue_client.banner import pending_banner
from reviewqueue_client.errors import Refused, ReviewQueueError, Unavailable
from reviewqueue_client.queues import AsyncHumanReviewQueue, HumanReviewQueue
from reviewqueue_client.records import HumanReviewCase, HumanReviewDecision, Outcome
from reviewqueue_client.terminal import review_loop

__all__ = [
    "AsyncHumanReviewQueue",
    "HumanReviewCase",
    "HumanReviewDecision",
    "HumanReviewQueue",
    "Outcome",
    "Refused",
    "ReviewQueueError",
    "Unavailable",
    "pending_banner",
    "review_loop",
]
