import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from reviewqueue_client.bridging import Bridge
from reviewqueue_client.mempill import MempillBridge
from reviewqueue_client.mempill.engine import Engine
from reviewqueue_client.sidecar import Sidecar
from tests.sdk import victim
from tests.sdk.mempill.cast import CAN_SUPERSEDE, CONTESTED, Agent, eventually
from tests.support.effort import effort


class Killed(BaseException):
    pass


def test_a_bridge_may_die_after_any_write(tmp_path, reviewer, sync, monkeypatch):
    countdown = 0

    def mortal(write):
        def wrapper(owner, *args, **kwargs):
            nonlocal countdown
            result = write(owner, *args, **kwargs)
            wrote = result != [] and any([*args, *kwargs.values()])  # some calls have nothing to do
            countdown -= wrote
            if countdown == 0 and wrote:
                raise Killed
            return result

        return wrapper

    writes = [(Engine, "submit"), (Engine, "end"), (Sidecar, "write"), (Bridge, "post_groups")]
    for owner, name in writes:
        monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))

    def sync_until_done(path):
        with suppress(Killed):
            return sync(path)
        return sync(path)

    for lives, step in enumerate(itertools.count(1, effort(quick=3, full=1)), 1):
        countdown = step
        agent = Agent(tmp_path, f"a{step}")
        agent.learn("ceo", "Alice", "Bob", f"Carol {step}")
        sync_until_done(agent.path)
        reviewer.pick(f"Carol {step}")
        agent.learn("ceo", f"Dan {step}")
        sync_until_done(agent.path)
        action = "challenger" if CAN_SUPERSEDE else "incumbent"
        reviewer.decide(reviewer.row(f"Dan {step}"), action)
        sync_until_done(agent.path)

        assert agent.belief("ceo") == (f"Dan {step}" if CAN_SUPERSEDE else f"Carol {step}")
        assert [row["delivery"] for row in reviewer.rows()] == ["applied"] * 3 * lives
        assert Sidecar(agent.path).read() == {}
        if countdown > 0:
            break
    assert step > 10


@pytest.mark.slow
def test_kills_beside_a_live_producer_apply_each_verdict_once(
    tmp_path, site, token, agent, reviewer, sync
):
    rng = random.Random(5)
    sizes, picks = {}, {}
    producer, numbers, produced = Agent(tmp_path), itertools.count(), []

    def produce():
        number = next(numbers)
        values = "ABCD"[: 2 + number % 3]
        producer.learn(f"line {number}", *values)
        sizes[f"line {number}"] = len(values) - 1

    def decide_whole_lines():
        whole = [rows for s, rows in reviewer.lines().items() if len(rows) == sizes.get(s)]
        for rows in whole:
            action, row = rng.choice(["challenger", "incumbent", "abstain"]), rng.choice(rows)
            reviewer.decide(row, action)
            picks[row["subject"]] = row.get(f"{action}_value", CONTESTED)
        return whole

    def verdict_given(since):
        return any(entry["event_kind"] != "ClaimCommitted" for entry in agent.ledger(since))

    def kill_one_at_work(pool):
        # The producer keeps pace with the lives, not the clock: a slow machine gets no more work.
        since = datetime.now(UTC).isoformat()
        produced.append(pool.submit(produce))
        with victim.running(MempillBridge, agent.path, site.url, token):
            if not decide_whole_lines():
                eventually(lambda: verdict_given(since) or decide_whole_lines())
            eventually(lambda: verdict_given(since), every=0.003)
            produced.extend(pool.submit(produce) for _ in range(2))
            # Some land among the verdicts, some in the reports, some in the new conflicts.
            time.sleep(rng.expovariate(1 / 0.08))

    with ThreadPoolExecutor(1) as pool:
        for _ in range(effort(quick=10, full=50)):
            kill_one_at_work(pool)
    for line in produced:
        line.result()
    sync()
    decide_whole_lines()
    sync()

    assert picks.keys() == sizes.keys()
    assert {subject: agent.belief(subject) for subject in picks} == picks
    rows = reviewer.rows()
    assert [row["delivery"] for row in rows] == ["applied"] * sum(sizes.values())
    closings = Counter(
        e["claim_ref"] for e in agent.ledger() if e["event_kind"] != "ClaimCommitted"
    )
    assert {closings[row["request_payload"]["challenger"]["claim_ref"]] for row in rows} == {1}
