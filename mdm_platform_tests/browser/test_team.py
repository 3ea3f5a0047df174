import re

from playwright.sync_api import expect

from mdm_platform.records import Record
from mdm_platform.stewardship.audit import read_audit
from mdm_platform_tests.browser.steps import click, compare, open_record, press, shown_pair, sign_in
from mdm_platform_tests.support.directory import name_of


def test_the_queue_is_shared_out_worked_from_the_keyboard_and_ends(page_of):
    page, other = page_of("first"), page_of("second")
    page.goto("/review")
    other.goto("/review")
    first = shown_pair(page)
    assert sorted(shown_pair(other)) != sorted(first)
    left = int(page.locator("#progress").inner_text().split()[0])

    press(page, "s")
    assert shown_pair(page) not in (first, shown_pair(other))
    press(page, "b")
    assert shown_pair(page) == first
    page.keyboard.press("r")
    page.keyboard.type("namesakes\n")
    press(page, "n")
    expect(page.locator("#said")).to_contain_text("are not the same")
    expect(page.locator("#progress")).to_contain_text(f"{left - 1} pairs in doubt")
    expect(page.get_by_label("Reason")).to_have_value("")
    press(page, "u")
    assert shown_pair(page) == first

    for _ in range(left - 1):
        press(page, "s")
    expect(page.locator("main")).to_contain_text("Other stewards are looking at 1 pair.")
    press(page, "b")
    expect(page.locator("#progress")).not_to_contain_text("skipped")


def test_another_stewards_decision_is_shown_before_it_is_overruled(page_of, directory):
    page, other = page_of("first"), page_of("second")
    for tab in (page, other):
        compare(tab, "crm:14", "crm:15")
    press(page, "m")
    other.keyboard.press("n")
    dialog = other.locator("#conflict")
    expect(dialog.locator("[data-content]")).to_contain_text("first")
    assert len(directory.decisions_on("crm:14")) == 1
    click(dialog, "Overrule it")
    assert [(row.who, row.kind) for row in directory.decisions_on("crm:14")] == [
        ("first", "match"),
        ("second", "no-match"),
    ]


def test_a_save_whose_answer_was_lost_is_recorded_once(page, directory):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    compare(page, "crm:16", "crm:17")
    page.route("**/api/v1/decisions", lose_the_answer, times=1)
    page.keyboard.press("n")
    refusal = page.get_by_role("alert")
    expect(refusal).to_contain_text("The server did not answer.")
    refused = refusal.evaluate("strip => getComputedStyle(strip).backgroundColor")
    press(page, "n")
    expect(page.locator("#said")).to_contain_text("Recorded.")
    assert page.locator("#said").evaluate("strip => getComputedStyle(strip).backgroundColor") != refused
    assert len(directory.decisions_on("crm:16")) == 1


def test_decisions_show_names_and_are_searched_and_filtered(page, directory):
    desk = directory.desk("auditor")
    desk.no_match(Record("crm", "18"), Record("crm", "19"), why="Different passports")
    desk.make_primary(Record("shop", "18"))
    page.goto("/decisions")
    page.get_by_label("Search the decisions").fill(name_of(18).split()[1])
    click(page, "Filter")
    expect(page.locator(".log .name")).to_have_text([name_of(18), name_of(18), name_of(19)])
    page.get_by_label("Kind").select_option("no-match")
    click(page, "Filter")
    expect(page.locator(".log li")).to_have_text([re.compile("Different passports.*auditor", re.S)])
    click(page, re.compile("Undo decision"))
    expect(page.locator(".log li.undone")).to_have_count(1)


def test_an_ended_session_leads_to_sign_in_and_back(page_of):
    page = page_of("second")
    open_record(page, "crm:20")
    entity = page.url
    page.context.clear_cookies()
    page.wait_for_url("**/sign-in?*")
    sign_in(page, "second")
    assert page.url == entity


def test_a_reader_sees_the_pairs_and_can_decide_nothing(page_of):
    page = page_of("onlooker")
    page.goto("/review")
    assert len(shown_pair(page)) == 2
    for path in ("/review", "/pending", "/decisions", "/runs", "/audit", "/records?name=accounts:west"):
        page.goto(path)
        expect(page.locator("form[data-api]")).to_have_count(0)


def test_an_audit_is_answered_without_its_scores_and_gives_estimates(page, directory):
    page.goto("/audit")
    click(page, "Draw 200 pairs")
    expect(page.locator("main")).not_to_contain_text("likely to be the same")
    first = shown_pair(page)
    press(page, "s")
    assert shown_pair(page) != first
    page.goto("/audit")
    press(page, "m")
    expect(page.locator("#progress")).to_contain_text(re.compile(r"^[1-9]\d* of"))
    assert shown_pair(page) != first
    press(page, "u")

    desk = directory.desk()
    merged = [
        one
        for one in read_audit(directory.project, directory.store, "person").unanswered
        if one.left.id == one.right.id
    ]
    rows = [desk.match(one.left, one.right) for one in merged[:25]]
    page.reload()
    expect(page.locator("#precision")).to_contain_text(re.compile(r"\d%\s+between \d"))
    desk.undo([row.id for row in rows])


def test_an_address_for_openrefine_outlasts_an_earlier_withdrawal_that_is_shown_anew(page):
    page.goto("/openrefine")
    click(page, "Withdraw all of mine")
    address = page.request.post("/api/v1/openrefine-keys").json()["url"]
    with page.expect_navigation():
        page.locator("#stale button").dispatch_event("click")
    assert page.request.get(address).ok
