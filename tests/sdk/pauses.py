"""What keeps these tests quick."""

SHORTER_PAUSES = {
    "reviewqueue_client.bridging.TICK": 0.1,
    "reviewqueue_client.bridging._SHORTEST_PASS": 0.05,
    "reviewqueue_client.cases._OUTAGE_PAUSE": 0.05,
    "reviewqueue_client.mempill.bridge.TICK": 0.1,
    "reviewqueue_client.mempill.bridge._LAST_LOCK_WAIT": 0.5,
    "reviewqueue_client.reviewing._PAUSE": 0.05,
}
