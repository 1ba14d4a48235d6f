"""The dashboard for a program that keeps its own director-ai `review.db` and cannot change."""

from reviewqueue_client.director_ai.bridge import DirectorAIBridge

__all__ = ["DirectorAIBridge"]
