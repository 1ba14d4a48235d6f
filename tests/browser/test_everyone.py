"""Any screen, any input device, any text."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_violations, press, scrolls_sideways

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
WIDE = {"viewport": {"width": 1920, "height": 1080}}
HOSTILE = '<img src=x onerror=alert(1)>{{ 7|add:7 }}{% debug %}</textarea><b hx-get="/">'


@pytest.mark.parametrize(
    ("screen", "scheme"),
    [(PHONE, "dark"), pytest.param(WIDE, "light", marks=pytest.mark.slow)],
    ids=["390", "1920"],
)
def test_no_page_breaks_wcag_or_scrolls_sideways(new_desk, site, screen, scheme):
    desk = new_desk(undo=600, reason_presets=["Against policy"])
    event = {"hook_id": "h", "policy_decision": "halt", "threshold": 0.6, "observed_score": 0.3}
    context = {
        "prompt": "Why?",
        "original_text": "Take 5\u200b mg",
        "evidence": {"kb://refunds": "x"},
    }
    case = desk.url_of(desk.case("Take 7 mg", safety_event=event, context=context, priority="high"))
    critical = {"incumbent": {"criticality": "Critical"}, "challenger": {"criticality": "Low"}}
    desk.conflict({"mg": 5}, {"mg": 5.0}, sides=critical, line={"history": [{"value": 5}]})
    for name in ("Bob", "Carol"):
        desk.conflict("Alice", name, subject="several", priority="low")
    page = desk.open(who="mia", role="manager", color_scheme=scheme, **screen)
    problems = {}

    def check(name):
        page.wait_for_selector("body:not([data-busy])")
        if found := accessibility_violations(page) or scrolls_sideways(page):
            problems[name] = found

    for key, name in [
        ("", "conflict"),
        ("i", "case, with undo"),
        ("r", "retry"),
        ("Escape e", "edit"),
        ("Escape ?", "help"),
        ("Escape s", "several challengers"),
        ("s", "end of round"),
    ]:
        for each in key.split():
            press(page, each)
        check(name)
    number = case.split("/")[-2]
    for path in ("?kind=case", "bridges/", f"bulk/?action=reject&item={number}", "missing/"):
        page.goto(desk.tenant.url + path)
        check(path)
    for path in ("hand-over/", "withdraw/", "release/"):
        page.goto(case + path)
        check(path)
    site.run("make_auditor", desk.tenant.slug)
    page = desk.browse(
        case, site.run("session_of", desk.tenant.slug), color_scheme=scheme, **screen
    )
    expect(page.get_by_text("The text is hidden")).to_be_visible()
    check("hidden")

    assert problems == {}


def test_touch_alone_decides_both_kinds_and_undoes(new_desk):
    desk = new_desk(undo=600)
    desk.case("First"), desk.conflict()
    page = desk.open(**PHONE)

    def tap(name, within=page):
        page.wait_for_selector("body:not([data-busy])")
        within.get_by_role("button", name=name).tap()

    tap("Reject")
    tap("Reject", page.get_by_role("dialog"))
    tap("Take challenger")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing left to review")
    tap("Undo")
    expect(page.locator(".value")).to_have_text(["Alice", "Bob"])


@pytest.mark.parametrize(
    "text",
    [
        "مرحبا بالعالم. " * 40,
        "予約は火曜日です👩🏽\u200d⚕\ufe0f" * 40,
        "W" * 10_000,
        "Word by word. " * 74_000,
    ],
    ids=["right to left", "CJK and emoji", "a long word", "a megabyte"],
)
def test_awkward_text_leaves_the_page_usable(desk, text):
    desk.case(text, reason=text[:5000], evidence_refs=[text[:2000]])
    desk.conflict(text, f"{text}!", subject=text[:2000], request_payload=None)
    page = desk.open(**PHONE)

    for name in ("The text may go out", "Keep incumbent"):
        button = page.get_by_role("button", name=name)
        expect(button).to_be_in_viewport(ratio=1)
        assert not scrolls_sideways(page)
        page.wait_for_selector("body:not([data-busy])")
        button.tap()

    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing left to review")
    page.goto(desk.tenant.url + "?status=all")
    assert not scrolls_sideways(page)


def test_markup_in_every_field_stays_text(desk):
    fields = dict.fromkeys(("case_id", "request_id", "source_kind", "reason"), HOSTILE)
    context = {"prompt": HOSTILE, "original_text": f"a {HOSTILE}", "evidence": {HOSTILE: HOSTILE}}
    event = {"hook_id": HOSTILE, "policy_decision": HOSTILE}
    desk.case(HOSTILE, metadata={HOSTILE: HOSTILE}, context=context, safety_event=event, **fields)
    claim = {"criticality": HOSTILE, "provenance": {"kind": HOSTILE}}
    fields = dict.fromkeys(("handle_id", "agent_id", "subject", "predicate", "bridge"), HOSTILE)
    line = {"history": [{"value": HOSTILE, "provenance": HOSTILE}]}
    desk.conflict(
        {HOSTILE: 1}, {HOSTILE: HOSTILE}, sides={"challenger": claim}, line=line, **fields
    )
    page = desk.open()
    injected = page.locator("img[src=x], b")

    expect(page.locator(".candidate .text")).to_have_text(HOSTILE)
    expect(injected).to_have_count(0)
    press(page, "s")
    expect(page.locator("h1 bdi").first).to_have_text(HOSTILE)
    expect(injected).to_have_count(0)
    for path in ("", "bridges/", f"?q={HOSTILE}&source={HOSTILE}"):
        page.goto(desk.tenant.url + path)
        expect(injected).to_have_count(0)


def test_a_review_page_loads_at_most_150_kb_of_script_and_style(desk):
    desk.case()
    sizes = desk.open().evaluate(
        "performance.getEntriesByType('resource').filter(r => /\\.(js|css)$/.test(r.name))"
        ".map(r => r.decodedBodySize)"
    )

    assert min(sizes) > 0
    assert sum(sizes) <= 150_000


def test_the_api_reference_works_offline_and_under_the_content_security_policy(site, browse):
    page = browse(f"{site.url}/api/v1/docs")

    expect(page.get_by_text("Release Case")).to_be_visible()
