"""The pages tell the truth about runs that they did not start."""

import re

import pytest
from playwright.sync_api import expect

from mdm_platform.errors import RunHeldError
from mdm_platform_tests.browser.steps import click, open_dialog
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.directory import contact, source_rows
from mdm_platform_tests.support.serving import client_for


def concern(page, title):
    return page.locator("#health li", has_text=title)


def hold(directory, kept):
    directory.write("shop", source_rows()["shop"][:kept])
    with pytest.raises(RunHeldError):
        directory.run()


def test_a_fact_tables_rejects_and_unknown_keys_are_shown_with_their_file(page):
    page.goto("/")
    expect(concern(page, "A row was rejected")).to_contain_text(
        re.compile(r"orders\s+orders.csv.*Line 4.*Correct", re.S)
    )
    expect(concern(page, "Facts refer to unknown records")).to_contain_text("1 of its 3 rows")


def test_a_failure_elsewhere_appears_in_an_open_page_outlasts_a_restart_and_ends_with_its_cause(page, directory):
    page.goto("/")
    rows = source_rows()["leads"]
    directory.write("leads", [{key: value for key, value in row.items() if key != "Phone"} for row in rows])
    assert mdm("run", "--project", directory.folder).code
    expect(concern(page, "could not be loaded")).to_contain_text(re.compile(r"leads.*leads.csv.*'Phone'", re.S))
    expect(concern(page, "A file is waiting")).to_contain_text("leads.csv")
    assert "Phone" in client_for(directory.folder).get("/api/v1/status").json()["failure"]

    directory.write("leads", rows)
    assert mdm("run", "--project", directory.folder).code == 0
    expect(concern(page, "could not be loaded")).to_have_count(0)
    expect(page.locator("#activity")).not_to_contain_text("failed")


def test_accept_names_the_plan_that_was_seen_and_discard_lists_what_it_takes(page, directory):
    page.goto("/runs")
    published = directory.store.snapshots.current().number
    directory.write("leads", [*source_rows()["leads"], contact("late", 72, Email=source_rows()["crm"][25]["Email"])])
    hold(directory, 20)
    accept = open_dialog(page, "Accept…")
    hold(directory, 5)
    expect(page.locator("#stale")).to_be_visible()
    accept.get_by_role("button", name="Accept and publish").click()
    expect(accept.get_by_role("alert")).to_contain_text("Another plan is held now")
    with page.expect_navigation():
        page.keyboard.press("Escape")

    discard = open_dialog(page, "Discard…")
    expect(discard.locator("#discards .record")).to_have_text(["shop"])
    expect(discard.locator("#keeps .record")).to_have_text(["leads"])
    click(discard, "Discard 1 load")
    expect(page.locator("#held")).to_have_count(0)
    assert directory.store.snapshots.current().number == published
    with page.expect_navigation():
        directory.run()
    page.goto("/pending")
    expect(page.locator("main")).to_contain_text("leads:late")
