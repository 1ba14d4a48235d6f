"""What the page does with a request that fails, comes late, or is answered by someone else."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from reviewqueue.models import Tenant, Webhook
from tests.support.browser import press
from tests.support.site import eventually


def hold(page, pattern):
    """Keeps matching requests back, in the list that it returns."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def test_a_sides_button_takes_that_side_even_after_another_choice_failed(desk):
    desk.conflict("Alice", "Bob"), desk.conflict("Alice", "Carol")
    page = desk.open()
    page.route("**/review/", lambda route: route.abort(), times=1)
    press(page, "2")
    expect(page.locator("#trouble")).to_contain_text("did not answer")
    page.wait_for_selector("body:not([data-busy])")

    page.locator(".side").get_by_role("button", name="Keep incumbent").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing left to review")
    assert {action for _, action in desk.decisions()} == {"incumbent"}


def test_an_undo_button_takes_back_the_vote_that_it_names(new_desk):
    desk = new_desk(undo=600)
    first, second = desk.case("First"), desk.case("Second")
    one, other = desk.open(), desk.open(desk.url_of(second))
    press(one, "y")
    expect(one.get_by_role("button", name="Undo")).to_be_visible()
    press(other, "y")
    expect(other.get_by_role("button", name="Undo")).to_be_visible()

    one.get_by_role("button", name="Undo").click()

    expect(one.locator("#notices")).to_contain_text("Undone")
    assert first in one.locator(".record").text_content()


def test_a_poll_does_not_wipe_out_the_news_of_a_failure(desk):
    page = desk.open()
    page.route("**/undo/", lambda route: route.abort())
    press(page, "u")
    expect(page.locator("#trouble")).to_contain_text("did not answer")

    desk.case()

    expect(page.get_by_role("heading", level=1)).to_have_text("New work has arrived")
    assert "did not answer" in page.locator("#trouble").text_content()


def test_new_work_keeps_the_focus_on_the_heading(desk):
    page = desk.open()

    desk.case()

    expect(page.get_by_role("heading", name="New work has arrived")).to_be_focused()


def test_a_comment_that_fails_after_its_item_has_gone_is_reported(desk):
    desk.case("First"), desk.case("Second")
    page = desk.open()
    held = hold(page, "**/comment/")
    page.get_by_role("textbox", name="Comment").fill("Checked with billing")
    page.keyboard.press("Control+Enter")
    page.keyboard.press("Escape")
    press(page, "y")
    expect(page.locator(".candidate")).to_contain_text("Second")

    held[0].abort()

    expect(page.locator("#trouble")).to_contain_text("may not have been saved")


def test_a_decision_that_is_never_answered_frees_the_keys(desk):
    case_id = desk.case()
    page = desk.open()
    page.evaluate("htmx.config.timeout /= 100")
    hold(page, "**/review/")
    press(page, "y")
    expect(page.locator("#trouble")).to_contain_text("did not answer")
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("htmx.config.timeout *= 100")

    press(page, "y")

    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing left to review")
    assert desk.decisions() == [(case_id, "approve")]


def test_a_proxys_redirect_is_not_taken_for_the_answer(desk):
    desk.case()
    page = desk.open()
    elsewhere = {"Location": "/static/icon.svg"}
    page.route("**/review/", lambda route: route.fulfill(status=302, headers=elsewhere))
    press(page, "n")
    page.keyboard.type("A long, careful reason")

    press(page, "Enter")

    expect(page.locator("#trouble")).to_contain_text("Something else answered")
    expect(page.get_by_role("textbox", name="Reason")).to_have_value("A long, careful reason")


def test_a_search_is_not_left_in_the_browsers_storage(desk):
    page = desk.open("?q=penicillin")

    assert "penicillin" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_going_back_does_not_move_a_selection_to_another_row(desk):
    desk.case("Chosen"), desk.case("Left")
    page = desk.open("")
    page.locator(".row input").first.check()
    page.get_by_role("link", name="Bridges").click()
    desk.case("Arrived since", priority="critical")

    page.go_back()

    expect(page.locator(".row")).to_have_count(3)
    assert page.locator(".row:has(:checked)", has_text="Arrived since").count() == 0


def test_going_back_does_not_carry_a_preset_to_another_item(new_desk):
    desk = new_desk(reason_presets=["Stale source"])
    first, _ = desk.case("First"), desk.case("Second")
    page = desk.open()
    press(page, "n")
    page.get_by_role("radio", name="Stale source").check()
    page.goto(desk.tenant.url)
    desk.api.post(f"/cases/{first}/withdraw")

    page.go_back()

    expect(page.locator(".candidate")).to_contain_text("Second")
    press(page, "n")
    assert not page.get_by_role("radio", name="Stale source").is_checked()


def untried_message(slug):
    """One that is not due, so that nothing is sent. Returns its webhook's page."""
    webhook = Webhook.objects.create(tenant=Tenant.objects.get(slug=slug))
    webhook.messages.create(payload={"data": {}}, due_at=timezone.now() + timedelta(days=1))
    return webhook.get_absolute_url()


def test_the_delivery_log_goes_on_looking_after_a_failed_poll(desk, site):
    url = site.url + site.run(untried_message, desk.tenant.slug)
    page = desk.open(url, who="mia", role="manager")
    page.route(url, lambda route: route.abort())
    expect(page.locator("#trouble")).to_contain_text("Trying again")

    page.unroute(url)

    expect(page.locator("#trouble")).to_be_empty()


def lose_the_answer(page, pattern):
    page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)


def test_a_comment_sent_again_after_a_lost_answer_is_stored_once(desk):
    desk.case()
    page = desk.open()
    lose_the_answer(page, "**/comment/")
    page.get_by_role("textbox", name="Comment").fill("Checked with billing")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator("#trouble")).to_contain_text("safe to try again")

    page.get_by_role("button", name="Comment").click()

    expect(page.get_by_role("textbox", name="Comment")).to_be_empty()
    assert page.locator("#history blockquote").count() == 1


def test_an_undo_sent_again_after_a_lost_answer_takes_back_one_vote(new_desk):
    desk = new_desk(undo=600)
    desk.case("First"), desk.case("Second")
    page = desk.open()
    press(page, "y"), press(page, "y")
    lose_the_answer(page, "**/undo/")
    press(page, "u")
    expect(page.locator("#trouble")).to_contain_text("safe to try again")

    press(page, "u")
    assert "Second" in page.locator(".candidate").text_content()

    press(page, "u")
    expect(page.locator(".candidate")).to_contain_text("First")


@pytest.mark.parametrize(("fate", "shown"), [("continue_", "Undone"), ("abort", "you approved")])
def test_an_undo_pressed_before_the_answer_takes_back_that_decision_alone(new_desk, fate, shown):
    desk = new_desk(undo=600)
    desk.case("First"), desk.case("Second")
    page = desk.open()
    press(page, "y")
    expect(page.locator(".candidate")).to_contain_text("Second")
    held = hold(page, "**/review/")
    page.wait_for_timeout(100)  # a request made at once can slip past the route
    press(page, "y")

    page.keyboard.press("u")
    getattr(eventually(lambda: page.title() and held)[0], fate)()

    page.wait_for_selector("body:not([data-busy])")
    expect(page.locator("#notices")).to_contain_text(shown)
    expect(page.locator(".candidate")).to_contain_text("Second")


def test_another_choice_after_a_lost_answer_says_which_one_stands(new_desk):
    desk = new_desk(undo=600)
    desk.conflict()
    page = desk.open()
    lose_the_answer(page, "**/review/")
    press(page, "c")
    expect(page.locator("#trouble")).to_contain_text("safe to try again")

    press(page, "i")

    expect(page.locator("#notices")).to_contain_text("you chose the challenger")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".value")).to_have_text(["Alice", "Bob"])


@pytest.mark.parametrize("script", [True, False])
def test_a_decision_made_while_signed_out_is_said_not_to_be_saved(desk, script):
    desk.case()
    page = desk.open(java_script_enabled=script)
    page.context.clear_cookies(name="sessionid")

    page.get_by_role("button", name="The text may go out").click()

    expect(page.get_by_text("signed out, so that was not saved")).to_be_visible()
