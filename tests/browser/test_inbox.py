from playwright.sync_api import expect

from tests.support.browser import press
from tests.support.site import eventually


def rows(page):
    return page.locator(".row .what")


def test_new_items_arrive_without_a_reload_but_never_move_the_row_under_the_pointer(desk):
    desk.case("Old")
    page = desk.open("")

    desk.case("Urgent", priority="high")
    expect(rows(page)).to_have_text(["Urgent", "Old"])

    page.locator(".row").first.hover()
    desk.case("Most urgent", priority="critical")
    expect(page.locator("#tab-pending .badge")).to_have_text("3")
    expect(rows(page)).to_have_text(["Urgent", "Old"])
    page.get_by_role("link", name="The list has changed").click()
    expect(rows(page)).to_have_text(["Most urgent", "Urgent", "Old"])


def test_keys_move_through_the_list_and_open_a_permanent_link(desk):
    desk.case("First")
    second = desk.case("Second")
    page = desk.open("")

    for key in ("j", "j", "k", "j", "Enter"):
        press(page, key)

    expect(page).to_have_url(desk.url_of(second))
    expect(page.locator("#history")).to_contain_text("Arrived")


def test_search_and_filters_narrow_the_list(desk):
    desk.case("患者はペニシリン過敏症です"), desk.case("Something else")
    desk.conflict("ペニシリン", "なし")
    page = desk.open("")

    press(page, "/")
    page.keyboard.insert_text("ペニシリン")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(rows(page)).to_have_count(2)
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Kind").select_option("case")
    page.get_by_role("button", name="Apply").click()

    expect(rows(page)).to_have_text(["患者はペニシリン過敏症です"])
    assert "kind=case" in page.url


def test_a_bulk_approval_shows_each_item_in_full_and_leaves_out_critical_ones(desk):
    desk.case("Critical", priority="critical")
    long = "Long. " * 100 + "The end."
    approved = [desk.case(long), desk.case("Short")]
    desk.case("Not selected")
    page = desk.open("")
    for key in "jxjxjx":
        press(page, key)
    expect(page.get_by_role("button", name="Abstain")).to_be_hidden()

    page.get_by_role("button", name="Approve").click()

    expect(page.locator(".candidate .text")).to_have_text([long, "Short"])
    expect(page.get_by_text("never approved or affirmed in bulk")).to_be_visible()
    page.get_by_role("button", name="Approve: 2 items").click()
    eventually(lambda: desk.decisions() == [(each, "approve") for each in approved])


def test_a_bulk_decision_can_be_undone(new_desk):
    desk = new_desk(undo=600)
    desk.case(), desk.case()
    page = desk.open("")
    for key in "jxjx":
        press(page, key)
    page.get_by_role("button", name="Reject").click()
    page.get_by_role("button", name="Reject: 2 items").click()

    page.get_by_role("button", name="Undo").click()

    expect(page.get_by_text("Undone. 2 items are pending again.")).to_be_visible()


def test_the_switcher_leads_to_a_persons_other_tenant(new_desk):
    one, other = new_desk(), new_desk()
    other.tenant.session(one.tenant.slug)
    page = one.open("", who=one.tenant.slug)

    page.locator(".brand").click()
    page.get_by_role("link", name=other.tenant.slug).click()

    expect(page).to_have_url(other.tenant.url)
    expect(page.get_by_role("heading", name="Connect a program")).to_be_visible()


def test_word_of_a_cancelled_vote_moves_no_row_and_stays_in_view(new_desk):
    desk = new_desk(undo=600)
    first, *_ = (desk.case() for _ in range(12))
    page = desk.open(viewport={"width": 390, "height": 500})
    press(page, "y")
    expect(page.locator("#notices")).to_contain_text("you approved")
    page.goto(desk.tenant.url)
    before = page.locator("#rows").bounding_box()["y"]

    desk.api.post(f"/cases/{first}/withdraw")

    expect(page.locator("#cancelled form")).to_be_in_viewport(ratio=1)
    assert page.locator("#rows").bounding_box()["y"] == before
