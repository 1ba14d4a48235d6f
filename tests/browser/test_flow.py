"""The reviewer's loop, and what happens when it is interrupted."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from reviewqueue.models import Item
from tests.support.browser import press
from tests.support.site import eventually

RELEASE = {"reviewer_id": "program", "release_id": "r"}


def heading(page):
    return page.get_by_role("heading", level=1)


def candidate(page):
    return page.locator(".candidate .text")


def lease_of(case_id):
    return Item.objects.get(public_id=case_id).leased_until


def renew(page):
    """What the page does every ten seconds."""
    with page.expect_response("**/renew/"):
        page.evaluate("htmx.ajax('POST', lease.getAttribute('hx-post'), {source: lease})")


@pytest.mark.parametrize("by", ["key", "button"])
def test_undo_brings_the_last_item_back(new_desk, by):
    desk = new_desk(undo=600)
    first, _ = desk.case("First"), desk.case("Second")
    page = desk.open()
    press(page, "y")
    expect(candidate(page)).to_have_text("Second")
    page.wait_for_selector("body:not([data-busy])")

    press(page, "u") if by == "key" else page.get_by_role("button", name="Undo").click()

    expect(candidate(page)).to_have_text("First")
    assert (desk.status(first), desk.decisions()) == ("pending", [])


def test_undo_after_the_window_says_that_it_is_too_late(new_desk):
    desk = new_desk(undo=1)
    first, _ = desk.case("First"), desk.case("Second")
    page = desk.open()
    press(page, "y")
    eventually(lambda: desk.status(first) == "approved")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)

    press(page, "u")

    expect(page.locator("#notices")).to_contain_text("nothing to undo")
    expect(candidate(page)).to_have_text("Second")


def test_two_reviewers_get_different_items_and_the_end_of_a_round_says_why(desk):
    desk.case("First"), desk.case("Second")
    ana, ben = desk.open(), desk.open(who="ben")
    expect(candidate(ana)).to_have_text("First")
    expect(candidate(ben)).to_have_text("Second")

    press(ana, "y")
    expect(heading(ana)).to_have_text("The rest is with colleagues")
    press(ben, "s")
    expect(heading(ben)).to_have_text("Only skipped items are left")

    expect(heading(ana)).to_have_text("New work has arrived")
    press(ana, "Enter")
    expect(candidate(ana)).to_have_text("Second")


def test_a_lease_is_renewed_while_the_page_is_open_and_cut_short_when_it_closes(desk, site):
    case_id = desk.case()
    page = desk.open("")
    page.clock.install()
    page.goto(desk.tenant.url + "review/")
    first = site.run(lease_of, case_id)

    page.clock.run_for(11_000)
    eventually(lambda: site.run(lease_of, case_id) > first)
    page.get_by_role("link", name="Inbox").click()

    eventually(lambda: site.run(lease_of, case_id) < first)


def test_a_challenger_that_arrives_while_the_page_is_open_makes_the_decision_stale(desk):
    desk.conflict("Alice", "Bob")
    page = desk.open()
    desk.conflict("Alice", "Carol")
    renew(page)
    expect(page.locator("#news")).to_contain_text("changed while you were looking")
    expect(page.locator(".value")).to_have_text(["Alice", "Bob"])

    press(page, "c")

    expect(page.locator(".value")).to_have_text(["Alice", "Bob", "Carol"])
    expect(page.locator("#notices")).to_contain_text("Nothing was changed")
    assert desk.decisions() == []


def test_a_reviewer_is_told_when_their_vote_is_cancelled(new_desk):
    desk = new_desk(undo=600)
    first, _ = desk.case("First"), desk.case("Second")
    page = desk.open()
    press(page, "y")
    expect(candidate(page)).to_have_text("Second")

    desk.api.post(f"/cases/{first}/withdraw")
    renew(page)

    notice = page.locator("#cancelled form")
    expect(notice).to_contain_text("did not take effect: the item was withdrawn")
    notice.get_by_role("button").focus()
    renew(page)
    expect(notice.get_by_role("button")).to_be_focused()
    press(page, "y")
    expect(heading(page)).to_have_text("Nothing left to review")
    expect(notice).to_have_count(1)

    press(page, "d")

    expect(notice).to_have_count(0)
    page.reload()
    expect(notice).to_have_count(0)


@pytest.mark.parametrize("path", ["review/", ""])
def test_a_cancellation_outlasts_a_lost_answer(new_desk, path):
    desk = new_desk(undo=600)
    case_id = desk.case()
    page = desk.open()
    press(page, "y")
    expect(heading(page)).to_have_text("Nothing left to review")
    page.goto(desk.tenant.url + path)

    def lose(route):
        desk.api.post(f"/cases/{case_id}/withdraw")
        assert "did not take effect" in route.fetch().text()
        route.abort()

    page.route("**/t/**", lose, times=1)

    expect(page.locator("#cancelled")).to_contain_text("did not take effect")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#cancelled form")).to_have_count(0)


def test_a_cancellation_is_dismissed_without_javascript(new_desk):
    desk = new_desk(undo=600)
    first, _ = desk.case("First"), desk.case("Second")
    page = desk.open(java_script_enabled=False)
    page.get_by_role("button", name="The text may go out").click()
    expect(candidate(page)).to_have_text("Second")
    desk.api.post(f"/cases/{first}/withdraw")
    page.goto(page.url)

    page.get_by_role("button", name="Dismiss").click()

    expect(page.locator("#cancelled form")).to_have_count(0)
    expect(candidate(page)).to_have_text("Second")


def test_an_edit_is_released_and_its_diff_is_in_the_history(desk):
    case_id = desk.case("\nRefunds for 90 days.")
    page = desk.open()
    press(page, "e")
    editor = page.get_by_role("textbox", name="Edit, then approve")
    editor.fill(editor.input_value().replace("90", "30") + "\nSorry!")
    page.keyboard.press("Control+Enter")
    expect(heading(page)).to_have_text("Nothing left to review")

    released = desk.api.post(f"/cases/{case_id}/release", json=RELEASE).json()

    assert released == {"text": "\nRefunds for 30 days.\nSorry!"}
    page.goto(desk.url_of(case_id))
    expect(page.locator("#history del")).to_have_text("90")


def test_a_tool_calls_broken_edit_is_refused_and_kept(desk):
    desk.case('{"amount": 500}', context={"tool": {"name": "pay"}})
    page = desk.open()
    press(page, "e")
    editor = page.get_by_role("textbox", name="Edit, then approve")
    editor.fill('{"amount": 50')
    page.keyboard.press("Control+Enter")

    expect(page.get_by_text("must be valid JSON; see line 1")).to_be_visible()
    expect(editor).to_have_value('{"amount": 50')
    expect(editor).to_be_focused()
    assert desk.decisions() == []


def test_a_retry_carries_a_preset_and_a_budget_but_never_the_candidate(new_desk):
    desk = new_desk(reason_presets=["Stale source"])
    case_id = desk.case("Refunds are possible for 90 days.")
    page = desk.open()
    press(page, "r")
    panel = page.get_by_role("dialog")
    expect(panel).to_contain_text("Auditors cannot")
    expect(panel).to_contain_text("Auditors can read these too")
    page.keyboard.type("Not: Refunds are possible for 90 days.")
    press(page, "Enter")
    expect(panel).to_contain_text("without pasting the whole text")
    page.wait_for_selector("body:not([data-busy])")

    panel.get_by_role("textbox").fill("")
    panel.get_by_label("Stale source").check()
    panel.get_by_label("Retry budget").fill("2")
    press(page, "Enter")

    expect(heading(page)).to_have_text("Nothing left to review")
    payload = desk.api.get(f"/cases/{case_id}/retry-payload").json()
    assert (payload["reason"], payload["retry_budget"]) == ("Stale source", "2")


def test_a_draft_survives_a_failed_request_and_an_expired_sign_in(desk, site):
    case_id = desk.case()
    page = desk.open()
    press(page, "n")
    page.keyboard.type("A long, careful reason")

    page.context.set_offline(True)
    press(page, "Enter")
    expect(page.locator("#trouble")).to_contain_text("did not answer")
    page.context.set_offline(False)
    page.context.clear_cookies(name="sessionid")
    press(page, "Enter")
    expect(page.get_by_role("link", name="Sign in again in a new tab")).to_be_visible()
    # Signing in gives a new session and a new CSRF token.
    cookies = {"sessionid": site.run("session_of", "ana"), "csrftoken": "n" * 32}
    page.context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in cookies.items()])
    press(page, "Enter")

    expect(heading(page)).to_have_text("Nothing left to review")
    (decision,) = desk.api.get(f"/cases/{case_id}/decisions").json()["items"]
    assert decision["reason"] == "A long, careful reason"


def test_a_comment_joins_the_history_and_the_keys_work_again(desk):
    case_id = desk.case()
    page = desk.open()
    page.get_by_role("textbox", name="Comment").fill("<b>Checked</b> with billing")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#history blockquote")).to_have_text("<b>Checked</b> with billing")

    press(page, "y")

    eventually(lambda: desk.status(case_id) == "approved")


def test_a_manager_releases_or_withdraws_what_nobody_collected(desk):
    by_hand, unwanted = desk.case("By hand"), desk.case("Unwanted")
    page = desk.open(who="mia", role="manager", permissions=["clipboard-read", "clipboard-write"])
    for _ in range(2):
        press(page, "y")
    expect(heading(page)).to_have_text("Nothing left to review")

    page.goto(desk.tenant.url + "?status=uncollected")
    page.get_by_role("link", name="By hand").click()
    page.get_by_role("link", name="Release by hand").click()
    expect(page.get_by_text("the program will get nothing")).to_be_visible()
    page.get_by_role("button", name="Release and show the text").click()
    page.get_by_role("button", name="Copy the text").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "By hand"
    assert desk.api.post(f"/cases/{by_hand}/release", json=RELEASE).status_code == 409

    page.goto(desk.url_of(unwanted))
    page.get_by_role("link", name="Withdraw").click()
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator(".item-meta")).to_contain_text("Withdrawn")


def test_deciding_works_without_javascript(desk):
    first, second = desk.case("First"), desk.case("Second")
    page = desk.open(java_script_enabled=False)

    page.get_by_role("button", name="The text may go out").click()
    expect(candidate(page)).to_have_text("Second")
    page.get_by_role("button", name="Reject").click()
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()

    expect(heading(page)).to_have_text("Nothing left to review")
    assert desk.decisions() == [(first, "approve"), (second, "reject")]


def test_times_are_in_the_readers_zone(desk):
    case_id = desk.case()
    arrived = datetime.fromisoformat(desk.api.get(f"/cases/{case_id}").json()["created_at"])
    minutes = (arrived.hour * 60 + arrived.minute + 345) % 1440  # Nepal is 5:45 ahead

    page = desk.open(timezone_id="Asia/Kathmandu", locale="en-GB")

    local = f"{minutes // 60:02}:{minutes % 60:02}"
    expect(page.locator("#history time")).to_contain_text(local)
    page.locator(".item-meta time").hover()
    expect(page.locator(".item-meta time")).to_have_attribute("title", re.compile(local))


def test_no_private_text_reaches_the_browsers_storage_or_titles(desk):
    desk.case("First secret"), desk.case("Second secret")
    page = desk.open()
    press(page, "y")
    expect(candidate(page)).to_have_text("Second secret")

    kept = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.title])")

    assert "secret" not in kept
