import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reviewqueue_client import HumanReviewQueue
from tests.sdk.people import first_pending

EXAMPLES = Path(__file__).parent.parent / "examples"
REFUND = "Refunds are possible for 30 days."


@pytest.mark.parametrize(
    ("name", "action", "status", "printed"),
    [
        ("director_ai_gate.py", "approve", 0, f"Sent: {REFUND}"),
        ("director_ai_gate.py", "reject", 0, "Nothing sent: rejected"),
        ("langgraph_agent.py", "approve", 0, "Paid 120 euros to Ada."),
        ("curl_gate.sh", "approve", 0, f'{{"text": "{REFUND}"}}'),
        ("curl_gate.sh", "reject", 1, "Not approved: nothing is released."),
    ],
)
def test_an_example_waits_for_its_decision(site, name, action, status, printed):
    interpreter = "sh" if name.endswith(".sh") else sys.executable
    if interpreter == "sh" and not shutil.which("curl") and not os.environ.get("CI"):
        pytest.skip("curl is not installed")
    tenant = site.tenant()
    env = os.environ | {"REVIEWQUEUE_URL": site.url, "REVIEWQUEUE_TOKEN": tenant.token("submit")}
    with (
        HumanReviewQueue(site.url, tenant.token("read", "decide", name="reviewer")) as reviewer,
        subprocess.Popen(
            [interpreter, EXAMPLES / name], env=env, stdout=subprocess.PIPE, text=True
        ) as program,
    ):
        try:
            reviewer.decide(first_pending(reviewer).case_id, reviewer_id="ann", action=action)
            output, _ = program.communicate(timeout=30)
        finally:
            program.kill()
    assert (program.returncode, output.strip()) == (status, printed)
