"""What was typed and not yet sent is never taken for sent, and never lost without a word."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_violations, press

SCRIPTS = {"script": {}, "no script": {"java_script_enabled": False}}
with_and_without_a_script = pytest.mark.parametrize("device", SCRIPTS.values(), ids=SCRIPTS)


def button(page, name):
    return page.get_by_role("button", name=name)


def edit(page, text):
    button(page, "Change the text").click()
    page.get_by_role("textbox", name="Edit").fill(text)


def reminder(page):
    return page.get_by_text("Your edit is not approved yet")


@pytest.mark.parametrize("key", ["y", "s"])
def test_approve_and_skip_lead_to_a_closed_edit_until_it_is_discarded(desk, key):
    case_id = desk.case()
    page = desk.open()
    edit(page, "Pay 50.")
    press(page, "Escape")

    press(page, key)

    expect(reminder(page)).to_be_focused()
    assert (desk.decisions(), accessibility_violations(page)) == ([], [])
    with page.expect_navigation():
        page.get_by_role("link", name="Discard it").click()
    press(page, "y")
    expect(page.locator("#notices")).to_contain_text("you approved")
    assert desk.decisions() == [(case_id, "approve")]


def test_undo_asks_before_it_replaces_a_draft(new_desk):
    desk = new_desk(undo=600)
    desk.case(), desk.case()
    page = desk.open()
    press(page, "y")
    expect(page.locator("#notices")).to_contain_text("you approved")
    page.locator("#comment").fill("Is this the right dose?")

    page.once("dialog", lambda dialog: dialog.dismiss())
    button(page, "Undo").click()
    expect(page.locator("#comment")).to_have_value("Is this the right dose?")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Undo").click()

    expect(page.locator("#notices")).to_contain_text("Undone.")


def test_leaving_asks_first_only_while_there_is_a_draft_that_was_not_discarded(desk):
    desk.case()
    page, asked = desk.open(), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    edit(page, "Pay 50.")
    press(page, "Escape")

    page.get_by_role("link", name="Inbox").click()

    expect(page.locator("[name=edit]")).to_have_value("Pay 50.")
    for name in ("Discard it", "Inbox"):
        with page.expect_navigation():
            page.get_by_role("link", name=name).click()
    assert asked == ["beforeunload"]


@with_and_without_a_script
def test_a_closed_or_undone_edit_takes_the_place_of_approve(new_desk, device):
    desk = new_desk(undo=600)
    desk.case()
    page = desk.open(**device)
    edit(page, "Pay 50.")

    page.keyboard.press("Escape")
    expect(button(page, "The text may go out")).to_be_hidden()
    for name in ("Open the edit", "Approve this text", "Undo"):
        button(page, name).click()

    expect(reminder(page)).to_be_visible()
    expect(button(page, "The text may go out")).to_be_hidden()
    expect(page.locator("[name=edit]")).to_have_value("Pay 50.")


def test_a_refused_edit_says_why_without_a_script(desk):
    desk.case('{"amount": 500}', context={"tool": {"name": "pay"}})
    page = desk.open(java_script_enabled=False)
    edit(page, '{"amount": 50')

    button(page, "Approve this text").click()

    expect(page.locator("#notices")).to_contain_text("must be valid JSON")
    expect(reminder(page)).to_be_visible()


def test_an_overtaken_edit_does_not_cover_the_colleagues_text(new_desk):
    desk = new_desk(approvals={"medium": 2})
    desk.case()
    ana, other_tab = desk.open(), desk.open()
    edit(ana, "Pay 50.")
    press(other_tab, "s")
    expect(other_tab.locator("#notices")).to_contain_text("You skipped")
    ben = desk.open(who="ben")
    edit(ben, "Pay 5.")
    press(ben, "Control+Enter")
    expect(ben.locator("#notices")).to_contain_text("It takes 2")

    press(ana, "Control+Enter")

    expect(ana.locator(".candidate .text")).to_have_text("Pay 5.")
    expect(reminder(ana)).to_be_visible()
    expect(ana.locator("[name=edit]")).to_have_value("Pay 50.")


def test_a_panel_does_not_cover_word_of_a_failed_request(desk):
    desk.case()
    page = desk.open(viewport={"width": 390, "height": 844})
    edit(page, "Pay 50.")
    page.context.set_offline(True)

    press(page, "Control+Enter")

    expect(page.locator("#trouble")).to_contain_text("did not answer")
    word, panel = (page.locator(each).bounding_box() for each in ("#trouble", "#panel-edit"))
    assert word["y"] + word["height"] <= panel["y"]


@pytest.mark.parametrize("typed", ["", "See: the wiki"])
def test_undo_gives_back_a_preset_as_a_preset(new_desk, typed):
    desk = new_desk(undo=600, reason_presets=["Stale", "Stale: source"])
    desk.case()
    page = desk.open()
    press(page, "n")
    page.keyboard.type(typed)
    page.get_by_role("radio", name="Stale: source").check()
    press(page, "Enter")

    button(page, "Undo").click()

    button(page, "The text never goes out").click()
    expect(page.get_by_role("radio", name="Stale: source")).to_be_checked()
    expect(page.get_by_role("textbox", name="Reason")).to_have_value(typed)


def test_a_decision_waits_for_an_unsent_comment(desk):
    case_id = desk.case()
    page = desk.open()
    page.get_by_role("textbox", name="Comment").fill("Only if billing agrees")

    button(page, "The text may go out").click()

    expect(page.locator("#trouble")).to_contain_text("your comment would be lost")
    assert desk.status(case_id) == "pending"


@with_and_without_a_script
def test_an_edit_too_large_for_a_plain_form_goes_out_exactly(desk, device):
    case_id, text = desk.case(), "\n" + "青霉素 100% -- " * 9000 + "\n\n"
    page = desk.open(**device)
    edit(page, text)

    button(page, "Approve this text").click()

    expect(page.get_by_text("you edited and approved").first).to_be_visible()
    release = {"reviewer_id": "ana", "release_id": "r"}
    assert desk.api.post(f"/cases/{case_id}/release", json=release).json() == {"text": text}
