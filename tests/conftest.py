"""The cast: one tenant with a member in each role, an auditor, and an outsider."""

import os
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.support import build
from tests.support.browser import Browsing
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def tenant(db):
    return build.tenant("acme")


@pytest.fixture
def other_tenant(db):
    return build.tenant("globex")


@pytest.fixture
def reviewer(tenant):
    return build.member(tenant, "ana")


@pytest.fixture
def colleague(tenant):
    return build.member(tenant, "ben")


@pytest.fixture
def manager(tenant):
    return build.member(tenant, "mia", "manager")


@pytest.fixture
def viewer(tenant):
    return build.member(tenant, "vic", "viewer")


@pytest.fixture
def outsider(other_tenant):
    return build.member(other_tenant, "oscar", "manager")


@pytest.fixture
def auditor(db):
    return build.auditor()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A running server that tests share. Each makes a tenant of its own on it."""
    with Site(tmp_path_factory.mktemp("site")) as site:
        yield site.start()


@pytest.fixture
def own_site(tmp_path):
    """A running server that this test may stop or kill."""
    with Site(tmp_path) as site:
        yield site.start()


# By module, because Playwright's event loop makes Django refuse queries while it runs.
@pytest.fixture(scope="module")
def chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def browse(chromium):
    """`browse(url, session)` opens a page. A script error or a policy violation fails the test."""
    browsing = Browsing(chromium)
    yield browsing.open
    browsing.close()
    assert browsing.problems == []
