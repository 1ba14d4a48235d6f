import itertools
import random
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from reviewqueue_client.bridging import Bridge, Sidecar
from reviewqueue_client.mempill.engine import Engine
from tests.sdk.mempill.cast import (
    CAN_SUPERSEDE,
    CONTESTED,
    Agent,
    command,
    environment,
    eventually,
)


class Killed(BaseException):
    pass


def test_a_bridge_may_die_after_any_write(tmp_path, reviewer, sync, monkeypatch):
    countdown = 0

    def mortal(write):
        def wrapper(*args, **kwargs):
            nonlocal countdown
            result = write(*args, **kwargs)
            countdown -= result != []  # a post of nothing is no write
            if countdown == 0 and result != []:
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

    for step in itertools.count(1):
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
        assert [row["delivery"] for row in reviewer.rows()] == ["applied"] * 3 * step
        assert Sidecar(agent.path).read() == {}
        if countdown > 0:
            break
    assert step > 10


def test_50_kills_beside_a_live_producer_apply_each_verdict_once(
    tmp_path, site, token, agent, reviewer, sync
):
    rng = random.Random(5)
    sizes, picks = {}, {}
    enough = threading.Event()

    def produce():
        producer = Agent(tmp_path)
        for number in itertools.count():
            values = "ABCD"[: 2 + number % 3]
            producer.learn(f"line {number}", *values)
            sizes[f"line {number}"] = len(values) - 1
            if enough.wait(0.15):
                return

    def decide_whole_lines():
        whole = [rows for s, rows in reviewer.lines().items() if len(rows) == sizes.get(s)]
        for rows in whole:
            action, row = rng.choice(["challenger", "incumbent", "abstain"]), rng.choice(rows)
            reviewer.decide(row, action)
            picks[row["subject"]] = row.get(f"{action}_value", CONTESTED)
        return whole

    def verdict_given(since):
        return any(entry["event_kind"] != "ClaimCommitted" for entry in agent.ledger(since))

    def kill_one_at_work():
        since = datetime.now(UTC).isoformat()
        with subprocess.Popen(command(agent.path), env=environment(site.url, token)) as bridge:
            try:
                if not decide_whole_lines():
                    eventually(lambda: verdict_given(since) or decide_whole_lines())
                eventually(lambda: verdict_given(since), every=0.003)
                # Some land among the verdicts, some in the reports, some in the new conflicts.
                time.sleep(rng.expovariate(1 / 0.08))
            finally:
                bridge.kill()

    with ThreadPoolExecutor() as pool:
        producing = pool.submit(produce)
        try:
            for _ in range(50):
                kill_one_at_work()
        finally:
            enough.set()
        producing.result()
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
