"""One run, from an empty database to the evidence."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from math import inf

from tqdm import trange

from tests.soak import erasures, report
from tests.soak.chaos import Chaos
from tests.soak.clients import World
from tests.soak.deployment import PATIENCE, deployed
from tests.soak.engines import Bridge, DirectorProgram, MempillAgent
from tests.soak.journal import PLAIN, PRIORITIES, QUORUM, TENANTS, planted_in
from tests.soak.network import Chat, Gateway, Hook, Lossy
from tests.soak.people import UNDO_WINDOW, Auditor, Eraser, Neighbour, Reviewer
from tests.soak.programs import Decider, Follower, Producer

POLICIES = {PLAIN: {"ttl": 10}, QUORUM: {"approvals": dict.fromkeys(PRIORITIES, 2)}}
TARGETS = dict.fromkeys(PRIORITIES, 0.1)  # so that there is news whenever anything is pending
# Work is counted, not timed, so that a slow machine does as much and can still restart a node.
CALLS_BETWEEN_KILLS = 20, 100
CALLS_AFTER_A_KILL = 30
CALLS_BEFORE_GIVING_UP = 5000


def soak(folder, database, *, kills, seed, with_lock=True):
    with ExitStack() as stack:
        chat = stack.enter_context(Chat())
        deployment = deployed(folder, database, chat.channels, with_lock=with_lock)
        nodes, cluster = stack.enter_context(deployment)
        run = Run(stack, folder, nodes, chat, seed)
        chaos = Chaos(nodes, cluster, run.bridges, run.hooks, seed)
        run.start()
        for _ in trange(kills, desc=database, unit="kill", leave=False, disable=None):
            run.work_for(chaos.random.randint(*CALLS_BETWEEN_KILLS))
            run.suffer(chaos.strike)
        state = run.finish()
    faults = chaos.done
    faults["responses dropped"] = run.world.network.dropped
    faults["webhook answers dropped"] = sum(len(hook.unanswered) for hook in run.hooks)
    return report.Report(run.world.journal, state, faults)


class Run:
    def __init__(self, stack, folder, nodes, chat, seed):
        self.stack, self.folder, self.nodes, self.site = stack, folder, nodes, nodes[0]
        self.world = World(seed, Lossy([node.port for node in nodes], seed))
        self.gateway = stack.enter_context(Gateway(self.world.network))
        self.actors, self.engines, self.bridges, self.checkpoints = [], [], [], []
        self.hooks, self.chat = [], chat
        for node in nodes:
            node.launch()
        for slug in TENANTS:
            self._add_tenant(slug)
        self.site.run("make_auditor", "audrey")
        self.actors.append(Auditor(self.world, "", "audrey", self.site.run("session_of", "audrey")))

    def _add_tenant(self, slug):
        tenant = self.site.tenant(
            slug, undo=UNDO_WINDOW, response_targets=TARGETS, **POLICIES[slug]
        )
        hook = self.stack.enter_context(Hook())
        hook.secret = self.site.inside("add_webhook", slug, hook.url)
        self.hooks.append(hook)

        def add(kind, name, *credentials):
            self.actors.append(kind(self.world, slug, name, *credentials))

        for name in (f"{slug}-bot", f"{slug}-batch"):
            add(Producer, name, tenant.token(name=name))
        for name, role in (("ana", "reviewer"), ("ben", "reviewer"), ("mia", "manager")):
            add(Reviewer, f"{slug}-{name}", tenant.session(f"{slug}-{name}", role))
        add(Decider, f"{slug}-desk", tenant.token("read", "decide", name="desk"))
        reader = tenant.token("read", name="reader")
        add(Follower, f"{slug}-feed", reader)
        add(Neighbour, f"{slug}-nora", tenant.session(f"{slug}-nora", "manager"), reader)
        add(Eraser, f"{slug}-eva", tenant.session(f"{slug}-eva", "manager"), reader)
        for kind in (MempillAgent, DirectorProgram):
            program = kind(self.world, slug, self.folder)
            token = tenant.token(name=program.name)
            bridge = Bridge(program.engine, program.path, self.gateway.url, token)
            self.engines.append(program)
            self.bridges.append(self.stack.enter_context(bridge))

    def start(self):
        for node in self.nodes:
            node.wait()
        actors = self.actors + self.engines
        pool = self.stack.enter_context(ThreadPoolExecutor(len(actors)))
        self.stack.callback(self.world.abandoned.set)
        self.stack.callback(self.world.over.set)
        self.working = [pool.submit(actor.work) for actor in actors]

    def work_for(self, calls):
        enough = len(self.world.journal) + calls
        assert self._wait(lambda: len(self.world.journal) >= enough), "nobody is being answered"

    def suffer(self, strike):
        self.checkpoints += self.site.inside("checkpoints")
        self.site.inside("end_the_channels_rest")
        self.world.allowance = len(self.world.journal) + CALLS_AFTER_A_KILL
        strike()
        self.world.allowance = inf

    def finish(self):
        """Lets the queue empty. If it will not, the checker says what was left."""
        self.site.inside("gather_statistics")
        self._wait(self._has_done_enough, every=0.5)
        self.world.closing.set()
        self._wait(self._is_quiet, every=0.5)
        self.world.over.set()
        assert self._wait(lambda: all(each.done() for each in self.working)), "a client is stuck"
        self._wait(self._is_quiet, every=0.5)  # after their last requests
        for node in self.nodes:
            node.kill_tree()  # a clean stop would tidy SQLite's WAL away
        return self._evidence()

    def _has_done_enough(self):
        return self.chat.posts and not report.work_missing(self.world.journal)

    def _wait(self, condition, every=0.05):
        """Returns whether it came true. A client or a process that fails ends the run."""
        journal = self.world.journal
        began = answers = len(journal)
        deadline = time.monotonic() + PATIENCE
        while True:
            met = condition()
            if answers < len(journal) < began + CALLS_BEFORE_GIVING_UP:
                answers, deadline = len(journal), time.monotonic() + PATIENCE
            self._check_all_alive()
            if met or time.monotonic() > deadline:
                return met
            time.sleep(every)

    def _check_all_alive(self):
        for each in self.working:
            if each.done():
                each.result()
        for bridge in self.bridges:
            bridge.check_alive()
        assert all(node.process.poll() is None for node in self.nodes), "a server ended by itself"

    def _snapshot(self):
        state = self.site.inside("snapshot")
        state.unmirrored = set().union(*(engine.awaits(state) for engine in self.engines))
        return state

    def _is_quiet(self):
        state = self._snapshot()
        busy = any(
            item.status == "pending"
            or item.delivery == "waiting"
            or (item.status == "approved" and not item.erased)
            for item in state.items.values()
        )
        return not (busy or state.unsent or state.unscrubbed or state.unmirrored)

    def _evidence(self):
        files = b"\n".join(path.read_bytes() for path in self.site.inside("database_files"))
        state = self._snapshot()
        state.stored["files"] = planted_in(files.decode("latin-1"))
        state.stored["tables"] = self.site.inside("words_in_tables")
        for name, call in erasures.acknowledged(self.world.journal).items():
            state.items[name].subject = call.meant.get("subject", "")
        for engine in self.engines:
            engine.describe(state)
        state.notifications = self.chat.messages()
        state.webhooks = [message for hook in self.hooks for message in hook.messages()]
        logs = [each.log for each in (*self.nodes, *self.bridges)]
        state.public = {str(log.relative_to(self.folder)): log.read_text() for log in logs}
        state.public["the ledger"] = self.site.inside("whole_ledger")
        state.public["webhooks"] = "\n".join(
            str(post) for hook in self.hooks for post in hook.posts
        )
        state.checkpoints = self.checkpoints
        state.audit_problem = self.site.inside("audit_problem")
        state.tampering = self.site.inside("tamper")
        return state
