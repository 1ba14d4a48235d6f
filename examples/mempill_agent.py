"""An agent is told two different things, and a person decides which one it believes.

Needs REVIEWQUEUE_URL, REVIEWQUEUE_TOKEN and reviewqueue-client[mempill].
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import mempill

from reviewqueue_client.mempill import HumanOracle, MempillBridge

with TemporaryDirectory() as folder:
    path = Path(folder, "agent_assistant.db")
    if hasattr(mempill, "open_oracle_for_agent"):
        engine = mempill.open_oracle_for_agent(folder, "assistant", HumanOracle())
    else:  # mempill 0.3
        engine = mempill.open_oracle(str(path), HumanOracle())

    with MempillBridge(path):
        mempill.remember(engine, "assistant", "acme", "ceo", "Alice")
        mempill.remember(engine, "assistant", "acme", "ceo", "Bob")
        print("Alice or Bob? Waiting for a reviewer.", flush=True)
        while engine.list_pending_adjudications():  # a real agent would get on with its work
            time.sleep(0.2)

    belief = mempill.recall(engine, "assistant", "acme", "ceo")
    print("Still contested." if belief.is_contested() else f"The CEO is {belief.value}.")
