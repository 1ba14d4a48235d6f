"""Programs with a real engine of their own, and the bridges that serve them."""

import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from itertools import count

from director_ai import HumanReviewQueue

from tests.sdk.mempill.cast import CONTESTED, Agent, environment
from tests.soak import erasures
from tests.soak.clients import Actor
from tests.soak.journal import Call, held_text, plant, planted_in
from tests.soak.state import EngineCase

BACKLOG = 3  # past which an engine waits, or it would bury the reviewers of a slow machine


class Bridge:
    """`reviewqueue-client bridge`, as a process that can be killed."""

    def __init__(self, engine, path, url, token):
        self.command = [sys.executable, "-m", "reviewqueue_client", "bridge", engine, path]
        self.env, self.log = environment(url, token), path.with_suffix(".log")

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def check_alive(self):
        assert self.process.poll() is None, f"a bridge ended by itself: see {self.log}"

    def kill_and_start(self):
        self.check_alive()
        self.__exit__()
        self.__enter__()


class MempillAgent(Actor):
    """Is told things that contradict its memory, some while their line is under review or after."""

    engine = "mempill"
    pause = 0.4

    def __init__(self, world, tenant, folder):
        super().__init__(world, tenant, f"{tenant}-agent")
        self.agent = Agent(folder, tenant)
        self.path, self.subjects = self.agent.path, []
        self.written = defaultdict(set)

    def step(self):
        if self.world.closing.is_set() or self._open_lines() >= BACKLOG:
            return
        if self.subjects and self.chance(0.3):
            subject, claims = self.random.choice(self.subjects[-3:]), 1
        else:
            subject, claims = plant(self.tenant, "subject"), self.random.choice([2, 2, 3, 4])
            self.subjects.append(subject)
        values = [plant(self.tenant, "value") for _ in range(claims)]
        self.written[subject] |= {subject, *values}
        self.agent.learn(subject, *values)

    def _open_lines(self):
        # Only recent ones: mempill lists for ever a row that was answered just before a kill.
        return len({row["subject"] for row in self.agent.pending()} & set(self.subjects[-10:]))

    def awaits(self, state):
        """What its bridge has yet to tell the server."""
        known = {handle for item in state.items.values() for handle in item.verdicts}
        return {row["handle_id"] for row in self.agent.pending()} - known

    def describe(self, state):
        state.written |= self.written
        for subject in self.subjects:
            belief = self.agent.belief(subject)
            state.beliefs[subject] = None if belief == CONTESTED else belief


class DirectorProgram(Actor):
    """Enqueues in its own review.db, and releases from there what has been approved."""

    engine = "director-ai"
    pause = 0.4

    def __init__(self, world, tenant, folder):
        super().__init__(world, tenant, f"{tenant}-director")
        self.path, self.numbers = folder / f"review_{tenant}.db", count()
        self.written = {}
        HumanReviewQueue(self.path).close()

    def step(self):
        with closing(HumanReviewQueue(self.path)) as queue:
            # An erased approval is never applied, so its case would hold a place for ever.
            waiting = {case.case_id for case in queue.list_cases(status="pending")}
            waiting -= erasures.acknowledged(self.world.journal).keys()
            if len(waiting) < BACKLOG and not self.world.closing.is_set():
                case_id, text = f"{self.name}-{next(self.numbers)}", held_text(self.tenant)
                self.written[case_id] = planted_in(text)
                queue.enqueue_case(candidate_text=text, evidence_refs=["kb://a"], case_id=case_id)
            for case in queue.list_cases(status="approved"):
                text = queue.release(case.case_id, reviewer_id=self.name, release_id=case.case_id)
                told = {"item": case.case_id, "answer": {"text": text}}
                call = Call(self.name, "engine", self.tenant, "release in the engine", **told)
                self.world.journal.append(call)

    def awaits(self, state):
        return {
            case_id
            for case_id, case in self._cases().items()
            if case_id not in state.items
            or case.status == "approved"
            or (case.status == "released" != state.items[case_id].status)
        }

    def describe(self, state):
        state.written |= self.written
        state.engine_cases |= self._cases()

    def _cases(self):
        with closing(HumanReviewQueue(self.path)) as queue:
            return {
                case.case_id: EngineCase(
                    case.status, [each.action for each in queue.decisions(case.case_id)]
                )
                for case in queue.list_cases()
            }
