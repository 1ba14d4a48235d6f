"""What the kill test's processes run. It is imported once, so that each starts at full speed."""

import director_ai.core.runtime.human_review  # noqa: F401

from reviewqueue_client.director_ai import DirectorAIBridge


def run_bridge(file, url, token):
    DirectorAIBridge(file, url=url, token=token).run()
