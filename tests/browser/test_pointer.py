"""What is recorded is what the button said: by mouse and by touch, with and without JavaScript."""

import pytest
from playwright.sync_api import expect

from reviewqueue.domain import ledger
from reviewqueue.models import Decision, Item, Note

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
NO_SCRIPT = {"java_script_enabled": False}
DEVICES = {
    "mouse": {},
    "touch": PHONE,
    "mouse, no script": NO_SCRIPT,
    "touch, no script": PHONE | NO_SCRIPT,
}
pytestmark = pytest.mark.slow
on_all = pytest.mark.parametrize("device", DEVICES.values(), ids=DEVICES)
on_two = pytest.mark.parametrize("device", [PHONE, NO_SCRIPT], ids=["touch", "mouse, no script"])

TEXT, SPACED, CRLF, CALL = "Pay 500.", "\n\n\tPay 500. \n\n", "\r\nPay\r\n500.\r\n", '{"sum": 500}'
APPROVE, SAVE = "The text may go out", "Approve this text"
REJECT, RETRY, EDIT = "The text never goes out", "The program tries again", "Change the text"
CONFIRM, BACK, ENTER = "[popover]:popover-open .primary", "Back Esc", "Enter"
PRESET, REASON, BUDGET = "Stale source", ("Reason", "Too\nmuch"), ("Retry budget", "3")
CUT = ("Edit, then approve", lambda text: text.replace("500", "50"))

# A text or a number of challengers; what is clicked or filled in; what must be on record.
CHOICES = [
    (TEXT, [APPROVE], ["approve", TEXT]),
    (TEXT, [REJECT, CONFIRM], ["reject"]),
    (TEXT, [REJECT, PRESET, REASON, CONFIRM], ["reject", "Stale source: Too\nmuch"]),
    (TEXT, [REJECT, PRESET, ENTER], ["reject", PRESET]),
    (TEXT, [RETRY, REASON, BUDGET, CONFIRM], ["request_retry", "Too\nmuch", "3"]),
    (TEXT, [RETRY, BUDGET, ENTER], ["request_retry", "3"]),
    (TEXT, [RETRY, PRESET, BUDGET, BACK, REJECT, CONFIRM], ["reject"]),
    (TEXT, [REJECT, REASON, BACK, APPROVE], ["approve", TEXT]),
    (TEXT, [EDIT, CUT, BACK, "Open the edit", SAVE], ["edit", "approve", "Pay 50."]),
    (TEXT, [EDIT, BACK, APPROVE], ["approve", TEXT]),
    (SPACED, [EDIT, SAVE], ["approve", SPACED]),
    (SPACED, [EDIT, CUT, SAVE], ["edit", "approve", "\n\n\tPay 50. \n\n"]),
    (CRLF, [EDIT, SAVE], ["approve", CRLF]),
    (CRLF, [EDIT, CUT, SAVE], ["edit", "approve", "\r\nPay\r\n50.\r\n"]),
    (CALL, [APPROVE], ["approve", CALL]),
    (CALL, [EDIT, CUT, SAVE], ["edit", "approve", '{"sum": 50}']),
    (1, ["keeps its current value"], ["incumbent"]),
    (1, ["believes the new value"], ["challenger", "Value 1"]),
    (1, ["Abstain"], ["abstain"]),
    (3, [".side:has-text('Alice') button"], ["incumbent"]),
    (3, [".side:has-text('Value 2') button"], ["challenger", "Value 2"]),
    (3, [".several button:text-is('3')"], ["challenger", "Value 3"]),
    (12, ["keeps its current value"], ["incumbent"]),
    (12, [".side:has-text('Value 12') button"], ["challenger", "Value 12"]),
    (12, ["Abstain"], ["abstain"]),
]


def on_record(pk):
    """An item's actions, then the last one's reason, budget and winner, and the text let out."""
    item, entries = Item.objects.get(pk=pk), list(Decision.objects.filter(item=pk).order_by("pk"))
    found = [entry.action for entry in entries]
    if entries:
        reason, metadata = ledger.reason_of(entries[-1])
        won = item.adjudications.filter(handle_id=entries[-1].detail.get("winner", ""))
        found += [reason, metadata.get("retry_budget"), *(row.challenger_value for row in won)]
    return [*filter(None, found), *([item.case.text] if item.status == "approved" else [])]


def routing_of(pk):
    item = Item.objects.get(pk=pk)
    notes = Note.objects.filter(item=item).order_by("pk").values_list("text", flat=True)
    return [item.assignee and item.assignee.username, item.escalated, *notes]


def do(page, device, *steps):
    for step in steps:
        if step == ENTER:
            page.keyboard.press(step)
        elif isinstance(step, tuple):
            field = page.get_by_label(step[0]).locator("visible=true").and_(page.locator("[name]"))
            field.fill(step[1](field.input_value()) if callable(step[1]) else step[1])
        else:
            named = page.locator("main :is(button, a, label):visible", has_text=step)
            control = page.locator(step) if step[0] in ".[" else named
            control.tap() if device.get("has_touch") else control.click()


def aim(page, device, name):
    """Returns a click on the place where a button is now, whatever is there by then."""
    box = page.get_by_role("button", name=name).bounding_box()
    click = page.touchscreen.tap if device.get("has_touch") else page.mouse.click
    return lambda: click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def number_on(page):
    return int(page.locator(".item-heading a").inner_text().removeprefix("#"))


@on_all
def test_each_choice_is_recorded_as_labelled(new_desk, site, device):
    desk = new_desk(reason_presets=["Off topic", PRESET])
    for number, (what, _, _) in enumerate(CHOICES):
        if isinstance(what, str):
            desk.case(what, context={"tool": {"name": "pay"}} if what == CALL else {})
        for each in range(what if isinstance(what, int) else 0):
            desk.conflict("Alice", f"Value {each + 1}", subject=f"line {number}")
    page = desk.open(**device)

    for _, steps, expected in CHOICES:
        pk = number_on(page)
        do(page, device, *steps)
        expect(page.locator("#notices")).to_contain_text(f"#{pk}: you")
        assert site.run(on_record, pk) == expected, steps
        if device == PHONE:
            page.wait_for_timeout(400)  # or the next tap is the second half of a double tap


@on_all
def test_a_click_beside_an_open_edit_does_not_approve_the_original(desk, site, device):
    desk.case(TEXT)
    page = desk.open(glance=True, **device)
    pk, approve = number_on(page), aim(page, device, APPROVE)
    do(page, device, EDIT, CUT)

    approve()

    page.wait_for_timeout(400)
    assert site.run(on_record, pk) == []
    do(page, device, EDIT, SAVE)
    expect(page.locator("#notices")).to_contain_text(f"#{pk}: you")
    assert site.run(on_record, pk) == ["edit", "approve", "Pay 50."]


@on_two
def test_a_second_click_does_not_decide_the_next_item(desk, device):
    first, _ = desk.case("First"), desk.case("Second")
    page = desk.open(glance=True, **device)
    approve = aim(page, device, APPROVE)
    do(page, device, APPROVE)
    page.wait_for_selector(".candidate:has-text('Second')")
    # Stretched, since a busy machine takes longer than a glance to get here.
    page.evaluate("document.documentElement.style.setProperty('--glance', '60s')")

    approve()

    page.wait_for_timeout(400)
    assert desk.decisions() == [(first, "approve")]


def test_a_tap_that_just_misses_undo_presses_nothing_under_it(new_desk):
    desk = new_desk(undo=600)
    desk.case()
    for number in range(12):
        desk.conflict("Alice", f"Value {number}")
    page = desk.open("", **PHONE)
    page.clock.install()
    page.goto(desk.tenant.url + "review/")
    do(page, PHONE, APPROVE)
    page.locator(".side button").first.tap(trial=True)
    undo = aim(page, PHONE, "Undo")
    top = page.locator("#notices p").bounding_box()["y"]
    page.locator(".side button").nth(3).evaluate(
        "(button, y) => scrollBy(0, button.getBoundingClientRect().y - y)", top
    )
    page.clock.fast_forward(600_000)

    undo()

    expect(page.locator("#notices")).to_contain_text("Undone")


@on_two
def test_skipping_and_undoing_record_nothing(new_desk, site, device):
    desk = new_desk(undo=600)
    desk.case("First"), desk.case("Second")
    page = desk.open(**device)
    first = number_on(page)

    do(page, device, "Comes back later")
    expect(page.locator(".candidate")).to_contain_text("Second")
    do(page, device, APPROVE, "Undo")

    expect(page.get_by_text(f"Undone. Case #{first + 1} is").first).to_be_visible()
    expect(page.get_by_role("button", name=APPROVE)).to_be_visible()
    assert desk.decisions() == []


@on_two
def test_a_quorum_releases_the_text_that_both_saw(new_desk, site, device):
    desk = new_desk(approvals={"medium": 2})
    url = desk.url_of(desk.case(TEXT))
    ana = desk.open(**device)
    pk = number_on(ana)
    do(ana, device, APPROVE)
    expect(ana.locator("#notices")).to_contain_text("It takes 2")
    ana.goto(url)
    do(ana, device, "Take my vote back")
    ben = desk.open(url, who="ben", **device)
    expect(ben.get_by_text("ana is reviewing this")).to_be_visible()

    do(ana, device, EDIT, CUT, SAVE)
    expect(ana.locator("#notices")).to_contain_text("It takes 2")
    assert site.run(on_record, pk) == ["edit"]
    ben.reload()
    expect(ben.locator(".candidate .text")).to_have_text("Pay 50.")
    do(ben, device, APPROVE)

    expect(ben.locator("#notices")).to_contain_text(f"#{pk}: you")
    assert site.run(on_record, pk) == ["edit", "vote", "approve", "Pay 50."]


@on_two
def test_a_manager_comments_hands_over_withdraws_and_releases(new_desk, site, device):
    desk = new_desk(reason_presets=[PRESET])
    desk.tenant.session("ben")
    url, other = desk.url_of(desk.case()), desk.url_of(desk.case(SPACED))
    page = desk.open(url, who="mia", role="manager", **device)
    pk = number_on(page)
    do(page, device, ("Comment", "Odd"), ".comment button")
    expect(page.locator("#history blockquote")).to_have_text("Odd")

    for steps, expected in [
        (["ben", ("Note", "Yours"), "Hand over"], ["ben", False, "Odd", "Yours"]),
        (["The managers", ENTER], [None, True, "Odd", "Yours"]),
        (["Everyone", "Hand over"], [None, False, "Odd", "Yours"]),
    ]:
        page.goto(url)
        do(page, device, "Assign or escalate", *steps)
        expect(page.get_by_text("You handed over")).to_be_visible()
        assert site.run(routing_of, pk) == expected
    page.goto(url)
    do(page, device, "Withdraw", PRESET, REASON, ".danger")
    expect(page.locator(".item-meta")).to_contain_text("Withdrawn")
    assert site.run(on_record, pk) == ["withdraw", "Stale source: Too\nmuch"]

    page.goto(other)
    do(page, device, APPROVE, "View", "Release by hand", "Release and show")
    expect(page.get_by_label("The released text")).to_have_value(SPACED)
    assert site.run(on_record, pk + 1) == ["approve", "release"]


@on_two
def test_a_bulk_decision_covers_what_was_ticked_and_shown(new_desk, site, device):
    desk = new_desk(reason_presets=[PRESET])
    page = desk.open("", **device)
    for label, steps, expected in [
        ("Approve", [], ["approve", "Ticked"]),
        ("Reject", [PRESET], ["reject", PRESET]),
        ("Request retry", [REASON], ["request_retry", "Too\nmuch"]),
        ("Keep incumbent", [], ["incumbent"]),
        ("Take challenger", [], ["challenger", "Ticked"]),
        ("Abstain", [], ["abstain"]),
    ]:
        is_case = expected[0] in {"approve", "reject", "request_retry"}
        desk.case("Ticked") if is_case else desk.conflict("Alice", "Ticked", subject=label)
        page.goto(desk.tenant.url)
        do(page, device, ".row:has-text('Ticked') input")
        desk.case("Arrived since", priority="high")
        do(page, device, f"{label}…")
        pk = number_on(page)
        do(page, device, *steps, f"{label}: 1 item")

        expect(page.get_by_role("heading", level=1)).to_have_text(f"{label}: 1 decided")
        assert site.run(on_record, pk) == expected
    assert len(desk.decisions()) == 6


def double_click_on_a_slow_line(page, name):
    network = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": 400, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.enable"), network.send("Network.emulateNetworkConditions", slow)
    page.get_by_role("button", name=name).dblclick(delay=70)


def test_a_double_click_without_a_script_shows_what_the_first_click_did(desk):
    url = desk.url_of(desk.case(TEXT))
    page = desk.open("", who="mia", role="manager", **NO_SCRIPT)
    do(page, {}, ".row input", "Approve…")

    double_click_on_a_slow_line(page, "Approve: 1 item")
    expect(page.get_by_role("heading", level=1)).to_have_text("Approve: 1 decided")
    page.goto(url + "release/")
    double_click_on_a_slow_line(page, "Release and show")

    expect(page.get_by_label("The released text")).to_have_value(TEXT)
    assert [action for _, action in desk.decisions()] == ["approve", "release"]


def test_a_double_click_releases_by_hand_and_copies_the_exact_text(desk):
    url = desk.url_of(desk.case(CRLF))
    page = desk.open(who="mia", role="manager", permissions=["clipboard-read", "clipboard-write"])
    do(page, {}, APPROVE, "View")
    page.goto(url + "release/")

    double_click_on_a_slow_line(page, "Release and show")
    do(page, {}, "Copy the text")

    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == CRLF
