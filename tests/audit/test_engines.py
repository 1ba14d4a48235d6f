"""Erasure, with a real mempill engine behind its bridge."""

from contextlib import closing

from reviewqueue_client.mempill import MempillBridge
from tests.audit.story import tables_holding
from tests.sdk.mempill.cast import CONTESTED, Agent, Reviewer
from tests.support import build
from tests.support.team import run


def test_verdicts_reach_the_engine_and_its_bridge_brings_no_text_back(site, tmp_path):
    tenant, agent, secret = site.tenant(), Agent(tmp_path), build.unique("secret")
    agent.learn("decided", "old", f"new {secret}")
    agent.learn("waiting", "old", f"other {secret}")

    def sync():
        bridge = MempillBridge(agent.path, url=site.url, token=tenant.token("submit"))
        with closing(bridge.connection):
            bridge.run_once()

    sync()
    reviewer = Reviewer(site.url, tenant.token("read", "decide", name="desk"))
    with reviewer.api:
        reviewer.pick(f"new {secret}")
        assert "adjudication" in site.run(tables_holding, secret)
        site.run(run, "erase_content", tenant.slug, "--agent", agent.id, "--no-input")
        sync()
        assert [row["delivery"] for row in reviewer.api.collect("/adjudications", {})] == [
            "applied"
        ] * 2
    assert (agent.belief("decided"), agent.belief("waiting")) == (f"new {secret}", CONTESTED)
    assert site.run(tables_holding, secret) == set()
