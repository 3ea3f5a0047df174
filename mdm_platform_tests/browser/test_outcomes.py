"""What a decision would do is shown before it is recorded."""

import re

from playwright.sync_api import expect

from mdm_platform_tests.browser.steps import cell, choose, click, compare, open_dialog, open_record, press
from mdm_platform_tests.support.directory import name_of
from mdm_platform_tests.support.stewarded import person


def test_merge_offers_the_matches_for_a_name_without_the_entity_itself_and_follows_apply(page):
    open_record(page, "crm:39")
    dialog = open_dialog(page, "Merge with…")
    page.keyboard.type(name_of(39))
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("radio", name=name_of(39))).to_be_checked()
    expect(dialog.locator(".choices")).not_to_contain_text("crm:39")
    press(page, "Enter")
    same = page.locator("#if-same")
    expect(same).to_contain_text("2 entities would become 1 entity.")
    expect(same.locator(".record")).to_have_text(["crm:39", "shop:39", "shop:39-twin"])
    expect(same).to_contain_text(person(39)["Born"])

    page.get_by_label("Primary record").focus()
    page.get_by_label("Primary record").select_option("right")
    press(page, "m")
    expect(page.locator("#said")).to_contain_text("with shop:39-twin as primary")
    expect(page.get_by_role("heading", name="Now in two entities")).to_be_visible()
    press(page, "Shift+A")
    expect(page.get_by_role("heading", name="Now in one entity")).to_be_visible()
    page.goto("/runs")
    expect(page.locator("#runs li").first).to_contain_text(re.compile("first, on the server.*Published", re.S))


def test_a_split_that_makes_three_entities_says_so(page):
    open_record(page, "shop:link")
    dialog = open_dialog(page, "Split off shop:link")
    expect(dialog).to_contain_text("1 entity would become 3 entities.")
    expect(dialog.locator("[data-surprise]")).to_contain_text("Would leave as well")
    expect(dialog.locator(".results h3")).to_have_count(3)


def test_a_merge_that_drops_an_override_waits_for_a_second_word(page, directory):
    for number in (12, 13):
        directory.desk().override(f"crm:{number}", "phone", f"(415) 555-01{number}", until_changed=False)
    compare(page, "crm:12", "crm:13")
    page.keyboard.press("m")
    dialog = page.locator("dialog[open]")
    expect(dialog).to_contain_text(re.compile(r"phone to “\(415\) 555-0112”, by decision \d+, would be dropped"))
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    assert len(directory.decisions_on("crm:12")) == 1
    page.keyboard.press("m")
    click(dialog, "Record it anyway")
    expect(page.locator("#said")).to_contain_text("crm:12 and crm:13 are the same")
    open_record(page, "crm:12")
    expect(cell(page, "phone")).to_contain_text("555-0112")


def test_a_pending_record_is_assigned_by_suggestion_or_by_name(page):
    page.goto("/pending")
    dialog = open_dialog(page, re.compile("Put leads:known with (crm|shop):21"))
    expect(dialog.locator(".results .record")).to_have_text(["crm:21", "shop:21", "leads:known"])
    click(dialog, "Assign")
    expect(page.locator("main")).not_to_contain_text("leads:known")

    dialog = open_dialog(page, "Assign leads:named")
    choose(dialog, name_of(23).lower(), name_of(23))
    expect(dialog.locator(".results .record")).to_have_text(["crm:23", "shop:23", "leads:named"])
    click(dialog, "Assign")
    expect(page.locator("#said")).to_contain_text("leads:named is assigned to the entity of crm:23")


def test_waiting_records_are_compared_with_each_other_and_admitted_in_bulk(page, directory):
    page.goto("/pending")
    card = page.locator("main > section", has=page.locator("input[value='leads:new-a'][type=checkbox]"))
    expect(card.locator(".list > li")).to_have_text([re.compile("leads:new-b.*Also waiting", re.S)])
    page.get_by_role("button", name="Tick those that look new").click()
    click(page, "Admit 3 records")
    directory.run()
    open_record(page, "leads:new-a")
    expect(page.locator("#records thead .record")).to_have_text(["leads:new-a", "leads:new-b"])
