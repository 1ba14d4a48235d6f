from contextlib import closing

import pytest

from reviewqueue_client.mempill import MempillBridge
from tests.sdk.mempill.cast import Agent, Reviewer


@pytest.fixture
def token(tenant):
    """The default token, which can neither read nor decide: a bridge needs no more."""
    return tenant.token("submit")


@pytest.fixture
def reviewer(site, tenant):
    reviewer = Reviewer(site.url, tenant.token("read", "decide", name="desk"))
    with reviewer.api:
        yield reviewer


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path)


@pytest.fixture
def bridge(site, token):
    return lambda path, **options: MempillBridge(path, url=site.url, token=token, **options)


@pytest.fixture
def sync(bridge, tmp_path):
    """One pass by a new bridge, which knows only what the one before it wrote down."""

    def sync(path=tmp_path / "agent_demo.db"):
        once = bridge(path)
        with closing(once.connection):
            once.run_once()

    return sync
