"""People as the oracle of a mempill engine. Importing this does not need mempill installed."""

from reviewqueue_client.mempill.bridge import MempillBridge
from reviewqueue_client.mempill.oracle import HumanOracle

__all__ = ["HumanOracle", "MempillBridge"]
