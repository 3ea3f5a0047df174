import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from mdm_platform_tests.support.stewarded import MARKUP, person


def open_record(page, record):
    page.goto(f"/records?{urlencode({'name': record})}")


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def shown_pair(page):
    return page.locator(".pair thead .record").all_inner_texts()


def test_search_leads_to_an_entity_from_the_keyboard(page):
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type(person(7)["Name"][:-2].lower())
    press(page, "Enter")
    page.keyboard.press("j")
    press(page, "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(person(7)["Name"])
    expect(page.locator("#golden")).to_contain_text(person(7)["Email"])
    expect(page.locator(".graph circle:not(.outside)")).to_have_count(4)


def test_the_review_queue_is_worked_skipped_and_undone_from_the_keyboard(page):
    page.goto("/review")
    first = shown_pair(page)
    expect(page.locator("#evidence .weight").first).to_be_visible()
    press(page, "s")
    assert shown_pair(page) != first
    press(page, "b")
    page.keyboard.press("r")
    page.keyboard.type("namesakes\n")
    press(page, "n")
    expect(page.locator("#toast")).to_contain_text("are not the same")
    expect(page.get_by_role("button", name=re.compile(r"Apply \d+ decision"))).to_be_visible()
    assert shown_pair(page) != first
    expect(page.get_by_label("Reason")).to_have_value("")
    press(page, "u")
    assert shown_pair(page) == first
    page.keyboard.press("g")
    press(page, "d")
    expect(page.locator("tr.undone", has_text="namesakes")).to_contain_text("are not the same")


def test_a_merge_and_an_override_show_as_pending_then_apply_and_undo(page):
    open_record(page, "crm:29-a")
    entity = page.url
    with page.expect_navigation():
        page.locator("#duplicates li", has_text=person(29)["Name"]).get_by_role("link", name="Compare").click()
    expect(page.locator(".pair mark").first).to_be_visible()
    press(page, "m")

    page.goto(entity)
    expect(page.locator(".notice", has_text="Pending")).to_contain_text("shop:29-twin are the same")
    page.get_by_role("button", name="Override phone").click()
    page.get_by_role("textbox", name="Value").fill("(415) 555-0100")
    press(page, "Enter")
    phone = page.locator("#golden tr", has=page.get_by_role("rowheader", name="Phone"))
    expect(phone).to_contain_text(re.compile(r"555-0100\s+Pending"))

    press(page, "Shift+A")
    expect(phone).to_contain_text(re.compile(r"555-0100\s+Set by a steward"))
    expect(page.locator("#records thead")).to_contain_text("shop:29-twin")

    page.goto("/decisions")
    for decision in ("shop:29-twin are the same", "555-0100"):
        with page.expect_navigation():
            page.locator("tr", has_text=decision).get_by_role("button").click()
    page.goto(entity)
    page.get_by_role("button", name="Apply 2 decisions").click()
    expect(page.locator("#records thead .record")).to_have_count(4)
    expect(phone.locator(".value")).to_have_text(person(29)["Phone"])


def test_a_refusal_is_explained_in_its_dialog(page):
    open_record(page, "crm:8-a")
    page.get_by_role("button", name="Move crm:8-a").click()
    page.get_by_role("combobox", name="To the entity").fill("crm:nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("crm:nobody is not in the current snapshot")


def test_a_pending_record_is_assigned_to_the_entity_suggested(page):
    page.goto("/pending")
    card = page.locator("section", has_text="leads:known")
    expect(card.locator(".list .name").first).to_have_text(person(21)["Name"])
    card.get_by_role("button", name="Assign here").first.click()
    expect(page.locator("#toast")).to_contain_text("leads:known is assigned to the entity of")
    expect(card).to_have_count(0)


def test_markup_in_a_name_stays_text(page):
    page.goto("/search?q=zed")
    with page.expect_navigation():
        page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("button", name="Override name").click()
    expect(page.get_by_role("textbox", name="Value")).to_have_value(MARKUP)
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text(MARKUP)
    expect(page.locator("b, img[onerror]")).to_have_count(0)
