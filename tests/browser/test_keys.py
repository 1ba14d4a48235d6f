"""A key decides only when a person meant it to."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import press


@pytest.fixture
def page(desk):
    for number in (1, 2, 3):
        desk.case(f"Answer {number}", case_id=str(number))
    page = desk.open()
    page.decisions = []
    page.on("request", lambda r: r.url.endswith("/review/") and page.decisions.append(r))
    return page


def shows(page, number):
    expect(page.locator(".candidate")).to_contain_text(f"Answer {number}")
    page.wait_for_selector("body:not([data-busy])")


def test_keys_do_nothing_with_a_modifier_or_during_composition(page):
    for chord in ("Control+y", "Alt+y", "Meta+y"):
        press(page, chord)
    page.dispatch_event("h1", "keydown", {"key": "y", "isComposing": True})
    page.dispatch_event("h1", "keydown", {"key": "y", "keyCode": 229})
    press(page, "Shift+Y")

    assert page.decisions == []


def test_a_keyboard_for_another_script_goes_by_the_keys_place(page):
    page.dispatch_event("h1", "keydown", {"key": "н", "code": "KeyY"})

    shows(page, 2)


def test_a_word_typed_outside_any_field_decides_nothing(desk):
    desk.conflict()
    page = desk.open("")
    page.clock.install(time=0)
    page.goto(desk.tenant.url + "review/")
    page.clock.pause_at(3600)

    page.keyboard.type("not this one")  # as if `n` asked for a reason here too
    page.clock.resume(), page.clock.fast_forward(1000)
    press(page, "a")

    expect(page.locator("#notices")).to_contain_text("you abstained")


@pytest.mark.parametrize(("challengers", "recorded"), [(9, {"challenger"}), (10, set())])
def test_digits_choose_only_where_one_digit_is_enough(desk, challengers, recorded):
    for number in range(challengers):
        desk.conflict("Alice", f"Value {number}")
    page = desk.open()

    page.keyboard.type(str(challengers))

    page.wait_for_selector("body:not([data-busy])")
    assert {each for _, each in desk.decisions()} == recorded


def test_keys_do_nothing_while_typing(page):
    press(page, "/")
    page.keyboard.type("yes")
    expect(page.get_by_role("searchbox")).to_have_value("yes")
    page.get_by_role("textbox", name="Comment").press_sequentially("sunny")
    page.keyboard.press("Escape")
    press(page, "n")
    page.keyboard.type("you say")

    expect(page.get_by_role("textbox", name="Reason")).to_have_value("you say")
    assert page.decisions == []


def test_a_held_key_decides_one_item(desk, page):
    page.keyboard.down("y")
    shows(page, 2)
    for _ in range(5):
        page.keyboard.down("y")  # repeats
    page.keyboard.up("y")

    assert (len(page.decisions), desk.decisions()) == (1, [("1", "approve")])


def test_a_held_n_types_nothing_into_the_reason(page):
    for _ in range(4):
        page.keyboard.down("n")

    expect(page.get_by_role("textbox", name="Reason")).to_be_focused()
    expect(page.get_by_role("textbox", name="Reason")).to_have_value("")


def test_keys_do_nothing_until_the_next_item_is_on_screen(desk, page):
    held = []
    page.route("**/review/", lambda route: held.append(route))
    page.wait_for_timeout(100)  # a request made at once can slip past the route
    with page.expect_request("**/review/"):
        for key in "yys":
            page.keyboard.press(key)
    page.wait_for_timeout(100)
    held[0].continue_()

    shows(page, 2)
    assert (len(held), desk.decisions()) == (1, [("1", "approve")])


def test_only_undo_works_in_an_items_first_moment(desk, page):
    page.evaluate("document.documentElement.style.setProperty('--glance', '60s')")
    press(page, "y")
    page.wait_for_selector("body[data-busy=glance]")

    page.keyboard.press("y")
    page.keyboard.press("u")

    expect(page.locator("#notices")).to_contain_text("nothing to undo")
    assert desk.decisions() == [("1", "approve")]


def test_the_docks_buttons_do_nothing_while_a_panel_is_open(desk, page):
    press(page, "e")
    page.get_by_role("button", name="The text may go out").press("Enter")

    page.get_by_role("textbox", name="Edit").fill("Edited")
    press(page, "Control+Enter")

    shows(page, 2)
    assert desk.decisions() == [("1", "edit"), ("1", "approve")]


def test_a_double_click_decides_one_item(desk, page):
    box = page.get_by_role("button", name="The text may go out").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        shows(page, 2)

    assert desk.decisions() == [("1", "approve")]


def test_help_lists_the_keys_and_can_turn_them_off(page):
    press(page, "?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Request retry")
    press(page, "y")
    page.get_by_label("Use single-key shortcuts").uncheck()
    press(page, "Escape")
    press(page, "y")

    assert page.decisions == []


def test_focus_and_an_announcement_follow_each_swap(page):
    press(page, "y")
    shows(page, 2)

    expect(page.get_by_role("heading", level=1)).to_be_focused()
    expect(page.locator("#announcer")).to_contain_text("you approved")
