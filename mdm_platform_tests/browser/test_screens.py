"""Every page fits a phone and a small laptop."""

import pytest
from playwright.sync_api import expect

from mdm_platform.records import Record
from mdm_platform_tests.browser.steps import LAPTOP, PHONE, cell, compare, open_dialog, open_record, press

PAGES = [
    "/",
    "/search?q=harbor",
    "/records?name=crm:1",
    "/records?name=accounts:torn",
    "/compare?left=crm:1&right=shop:listed",
    "/review",
    "/pending",
    "/hierarchy",
    "/decisions",
    "/audit",
    "/runs",
    "/docs",
    "/openrefine",
    "/sign-in",
]
#: The controls in sight whose middle lies under something else.
COVERED = """() => [...document.querySelectorAll("main button, main input, main select, main .button")]
  .filter((control) => {
    const { x, y, width, height } = control.getBoundingClientRect();
    const top = width && document.elementFromPoint(x + width / 2, y + height / 2);
    return top && !control.contains(top);
  })
  .map((control) => control.outerHTML)"""


@pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_no_page_is_wider_than_the_screen_even_with_a_long_reason(page, directory, screen):
    directory.desk().no_match(Record("crm", "1"), Record("crm", "26"), why="x" * 3000)
    page.set_viewport_size(screen)
    for path in PAGES:
        page.goto(path)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"], path
    page.goto("/decisions")
    expect(page.locator(".log").get_by_role("button").first).to_be_in_viewport(ratio=1)


def test_on_a_phone_a_golden_value_has_the_width_of_the_screen(page):
    page.set_viewport_size(PHONE)
    open_record(page, "crm:27")
    assert cell(page, "email").locator("bdi").evaluate("value => value.getClientRects().length") == 1


@pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_a_confirmation_covers_no_control_and_a_dialogs_buttons_stay_in_sight(page, screen):
    page.set_viewport_size(screen)
    compare(page, "crm:28", "crm:29")
    press(page, "n")
    expect(page.locator("#said")).to_be_in_viewport(ratio=1)
    expect(page.locator("button.yes")).to_be_in_viewport(ratio=1)
    assert page.evaluate(COVERED) == []
    open_record(page, "crm:28")
    dialog = open_dialog(page, "Split off shop:28")
    expect(dialog.locator(".results h3")).to_have_count(2)
    expect(dialog.get_by_role("button", name="Split off")).to_be_in_viewport(ratio=1)
