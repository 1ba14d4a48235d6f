"""The manual's pages, and which of their code blocks a test runs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
claimed = set()


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks():
    return [
        Block(page.name, token.map[0] + 1, token.info, token.content)
        for page in PAGES
        for token in tokens(page)
        if token.type in {"fence", "code_block"}
    ]


def find(page, words, language=None):
    """The one block on that page that holds these words."""
    found = [
        each
        for each in blocks()
        if each.page == page and words in each.code and language in {None, each.language}
    ]
    assert len(found) == 1, f"{len(found)} blocks in {page} hold {words!r}"
    return found[0]


def code(page, words, language=None):
    """Claims a block for the test module that calls this as it is imported."""
    claimed.add(block := find(page, words, language))
    return block.code


def text(page):
    return (ROOT / "docs" / page).read_text()
