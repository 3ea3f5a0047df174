import re

from playwright.sync_api import expect

from mdm_platform.records import Record
from mdm_platform_tests.browser.steps import cell, choose, click, compare, open_dialog, open_record, press
from mdm_platform_tests.support.directory import PEOPLE, name_of, source_rows
from mdm_platform_tests.support.stewarded import MARKUP


def test_a_misspelt_name_leads_to_its_entity_from_the_keyboard(page):
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type(name_of(7)[:-3] + name_of(7)[-2:])
    press(page, "Enter")
    page.keyboard.press("j")
    press(page, "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(name_of(7))


def test_sentences_say_why_a_value_won_and_why_records_were_joined(page):
    open_record(page, "crm:1")
    expect(cell(page, "born")).to_contain_text("crm:1 is the only record with a value.")
    expect(page.locator("#links li", has_text="shop:1 ")).to_contain_text("A rule joins records with the same email.")
    expect(page.locator("#links li", has_text="shop:listed")).to_contain_text("They were joined by merge.csv line 2.")
    compare(page, "crm:2", "shop:2")
    expect(page.locator("#evidence")).to_contain_text(re.compile("email.* speak for a match"))
    expect(page.locator("#evidence .weights")).to_be_hidden()
    page.locator("#evidence summary").click()
    expect(page.locator("#evidence .weights")).to_be_visible()


def test_a_pair_on_the_merge_list_links_to_its_line(page):
    compare(page, "crm:1", "shop:listed")
    click(page, "merge.csv line 2", "link")
    expect(page.locator(".log li")).to_have_text([re.compile(f"{name_of(63)} and {name_of(1)}.*Renamed", re.S)])


def test_a_company_lists_all_its_people(page):
    open_record(page, "accounts:top")
    people = page.locator("section", has_text="People here").locator(".name").all_inner_texts()
    assert len(people) >= PEOPLE - 5
    assert {name_of(0), name_of(20), name_of(30)} <= set(people)


def test_a_companys_name_finds_its_people_too(page):
    page.goto("/search?q=harbor holding")
    expect(page.locator("main h2")).to_have_text(["Company", "Person"])


def test_edit_opens_with_the_pending_value_and_warns_of_an_invalid_one(page, directory):
    open_record(page, "crm:3")
    dialog = open_dialog(page, "Edit born")
    dialog.get_by_label("Born").fill("31/31/2020")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("button", name="Save anyway")).to_be_visible()
    expect(dialog).to_contain_text("This is not a valid date.")
    assert not directory.decisions_on("crm:3")
    dialog.get_by_label("Born").fill("1980-03-31")
    press(page, "Enter")
    expect(cell(page, "born")).to_contain_text(re.compile(r"1980-03-31\s+Pending"))
    expect(open_dialog(page, "Edit born").get_by_label("Born")).to_have_value("1980-03-31")


def test_edit_keeps_the_parts_of_a_name_and_of_an_address_together(page, directory):
    open_record(page, "crm:4")
    dialog = open_dialog(page, "Edit last")
    dialog.get_by_label("Last").fill("Ødegård")
    expect(dialog.get_by_label("Name")).to_have_value(f"{name_of(4).split()[0]} Ødegård")
    dialog.get_by_label("Name").fill("Inés van Dijk")
    click(dialog, "Save")
    for field, value in {"first": "Inés", "last": "van Dijk", "name": "Inés van Dijk"}.items():
        expect(cell(page, field).locator("bdi")).to_have_text(value)
    press(page, "u")
    expect(page.locator("#golden del")).to_have_count(0)

    dialog = open_dialog(page, "Edit street")
    dialog.get_by_label("Street").fill("9 Quay Road")
    click(dialog, "Save")
    assert [row.payload["field"] for row in directory.decisions_on("crm:4")[-2:]] == ["street", "city"]


def test_markup_in_a_name_stays_text(page):
    page.goto("/search?q=zed")
    click(page, MARKUP, "link")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    dialog = open_dialog(page, "Edit email")
    dialog.get_by_label("Email").fill(MARKUP)
    page.keyboard.press("Enter")
    click(dialog, "Save anyway")
    expect(page.locator("#said")).to_contain_text(MARKUP)
    open_record(page, "crm:5")
    dialog = open_dialog(page, "Move crm:5")
    choose(dialog, "zed", "Zed")
    expect(dialog.locator(".results")).to_contain_text(MARKUP)
    expect(page.locator("b, img[onerror]")).to_have_count(0)


def test_history_tells_a_split_a_move_and_a_new_employer_as_they_happened(page, directory):
    desk = directory.desk()
    desk.override("shop:8", "phone", "(415) 555-0108", until_changed=False)
    desk.move(Record("shop", "8"), "crm:9")
    desk.move(Record("shop", "10"), None)
    directory.write("crm", [row | {"Account": "west"} if row["id"] == "11" else row for row in source_rows()["crm"]])
    directory.run()
    history = page.locator("#history")

    open_record(page, "crm:10")
    expect(history).to_contain_text(f"Split: records left for {name_of(10)}")
    expect(history).to_contain_text("shop:10 moves to a new entity")
    open_record(page, "shop:10")
    expect(history).to_contain_text(f"Split off from {name_of(10)}")
    page.goto(f"/search?q={history.locator('code').inner_text()}")
    expect(page.locator("main .record")).to_have_text(["crm:10"])

    open_record(page, "crm:8")
    expect(history).to_contain_text("555-0108")
    expect(history).to_contain_text("shop:8 moves")
    expect(cell(page, "phone")).to_contain_text("Set by colleague")
    open_record(page, "crm:9")
    expect(history).to_contain_text("shop:8 moves")
    expect(history).not_to_contain_text("555-0108")

    open_record(page, "crm:11")
    expect(history).to_contain_text("Company: Harbor Holding → Harbor West")


def test_the_tree_is_shown_and_a_steward_settles_its_doubts(page, directory):
    open_record(page, "accounts:depot")
    expect(page.locator(".tree > li > ul > li > ul [aria-current]")).to_have_text("Harbor Depot")
    expect(page.locator(".tree > li > a")).to_have_text("Harbor Holding")

    click(page, "Hierarchy", "link")
    torn = page.locator("section", has_text="Several parents")
    expect(torn.locator("li .name")).to_have_count(2)
    click(torn.locator("li", has_text="Willow Group"), "This is the parent")
    click(page.locator("section", has_text="Cycle"), "It has no parent")
    expect(page.get_by_role("heading", name="No parent is in doubt")).to_be_visible()

    open_record(page, "accounts:alone")
    dialog = open_dialog(page, "Set the parent")
    choose(dialog, "willow", "Willow Group")
    click(dialog, "Set parent")
    directory.run()
    expect(page.locator(".tree li > :is(a, strong)")).to_have_text(["Willow Group", "Juniper Freight", "Meadow Bakery"])
