"""No code block goes untried, and no link is broken."""

import re
import tomllib
from urllib.parse import urlsplit

import pytest

from tests.docs import manual, test_commands, test_deploying, test_python  # noqa: F401 - for their claims

# Each block that the tests here do not run: its page, words in it, and why.
NOT_RUN_HERE = [
    ("README.md", "make demo", ".ci/run calls `make test`; tests/browser/test_demo.py, the demo"),
    ("CONTRIBUTING.md", "tests.stored.make", "Writes into the checkout, once for each release"),
    ("architecture.md", "flowchart", "A diagram"),
    ("auditing.md", '"opening"', "tests/audit/test_offline.py verifies it"),
    ("webhooks.md", "critical items arrived", "tests/notifications/ compares with it"),
]


def test_every_code_block_is_run_or_has_a_reason_not_to_be():
    excused = {manual.find(page, words) for page, words, _ in NOT_RUN_HERE}

    assert [each for each in manual.blocks() if each not in manual.claimed | excused] == []
    assert manual.claimed & excused == set()


def links(page):
    inline = [child for token in manual.tokens(page) for child in token.children or []]
    return [
        each.attrs.get("href") or each.attrs["src"]
        for each in inline
        if each.tag in {"a", "img"} and each.attrs
    ]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = manual.tokens(page)
    headings = [
        tokens[at + 1].content for at, each in enumerate(tokens) if each.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    url = urlsplit(link)
    target = (page.parent / url.path).resolve() if url.path else page
    return target.exists() and (not url.fragment or url.fragment in anchors(target))


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_resolves(page):
    internal = [link for link in links(page) if not urlsplit(link).scheme]

    assert [link for link in internal if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    readme, *others = manual.PAGES

    assert set(others) - {manual.ROOT / link for link in links(readme)} == set()


@pytest.mark.parametrize(("project", "page"), [(".", "deploy.md"), ("sdk", "sdk.md")])
def test_the_manual_names_the_extras_that_there_are(project, page):
    described = tomllib.loads((manual.ROOT / project / "pyproject.toml").read_text())["project"]
    sentence = re.search(r"[Tt]he extras are[^.]*", manual.text(page))[0]

    assert set(re.findall(r"`(.+?)`", sentence)) == set(described["optional-dependencies"])
