"""What goes wrong, and in which order."""

import time
from collections import Counter
from random import Random


class Chaos:
    """Each strike kills a server with SIGKILL, may break something else too, and repairs it all."""

    def __init__(self, nodes, cluster, bridges, hooks, seed):
        self.nodes, self.cluster, self.bridges, self.hooks = nodes, cluster, bridges, hooks
        self.random, self.done = Random(f"{seed} chaos"), Counter()
        self._kills = self._dealt(self._kill_tree, self._kill_parent, self._kill_worker)
        others = [self._kill_bridge, self._drop_webhook_answer, self._kill_while_starting]
        self._others = self._dealt(*others)
        self._outages = self._dealt(self._restart_database, self._crash_database, None)

    def strike(self):
        node = self.random.choice(self.nodes)
        next(self._kills)(node)
        if self.cluster and (outage := next(self._outages)):
            outage()
        next(self._others)(node)
        if node.process.poll() is not None:
            node.launch()
        node.wait()

    def _dealt(self, *faults):
        """In any order, but each once before any comes again, so that a short run has them all."""
        while True:
            yield from self.random.sample(faults, len(faults))

    def _pause(self, longest):
        time.sleep(self.random.uniform(0, longest))

    def _kill_tree(self, node):
        node.kill_tree()
        self.done["kills of a server's whole tree"] += 1

    def _kill_parent(self, node):
        node.kill_parent()
        self.done["kills of the parent alone"] += 1

    def _kill_worker(self, node):
        if not node.kill_worker(self.random):
            self.done["exits after a worker was killed twice"] += 1
        self.done["kills of one worker"] += 1

    def _kill_while_starting(self, node):
        if node.process.poll() is not None:
            node.launch()
            self._pause(1.5)
            node.kill_tree()
            self.done["further kills during start-up"] += 1

    def _kill_bridge(self, _):
        self.random.choice(self.bridges).kill_and_start()
        self.done["kills of a bridge"] += 1

    def _drop_webhook_answer(self, _):
        self.random.choice(self.hooks).drop_an_answer()

    def _restart_database(self):
        self.cluster.stop()
        self._pause(1)
        self.cluster.start()
        self.done["restarts of PostgreSQL"] += 1

    def _crash_database(self):
        self.cluster.crash()
        self._pause(1)
        self.cluster.start()
        self.done["kills of PostgreSQL"] += 1
