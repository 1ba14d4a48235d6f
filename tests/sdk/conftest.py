from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewqueue_client import HumanReviewQueue
from reviewqueue_client.connection import Connection
from tests.sdk.pauses import SHORTER_PAUSES
from tests.sdk.people import Manager
from tests.sdk.proxy import Proxy


@pytest.fixture(autouse=True)
def _hear_the_client(caplog):
    """The server's settings, which this process has loaded, silence other packages' warnings."""
    caplog.set_level("INFO", "reviewqueue_client")


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    for name, seconds in SHORTER_PAUSES.items():
        monkeypatch.setattr(name, seconds)


@pytest.fixture
def tenant(site):
    return site.tenant()


@pytest.fixture
def producer(site, tenant):
    with HumanReviewQueue(site.url, tenant.token("submit")) as queue:
        yield queue


@pytest.fixture
def reviewer(site, tenant):
    with HumanReviewQueue(site.url, tenant.token("read", "decide", name="desk")) as queue:
        yield queue


@pytest.fixture
def manager(tenant):
    return Manager(tenant)


@pytest.fixture
def api(site, tenant):
    with Connection(site.url, tenant.token("submit", "read")) as connection:
        yield connection


@pytest.fixture
def proxy(site):
    with Proxy(site.url) as proxy:
        yield proxy


@pytest.fixture
def background():
    """`background(function, ...)` returns a future."""
    with ThreadPoolExecutor() as pool:
        yield pool.submit
