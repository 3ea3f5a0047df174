"""What a steward does again and again."""

from urllib.parse import urlencode

LAPTOP, PHONE = {"width": 1366, "height": 650}, {"width": 390, "height": 844}
TOKENS = {
    "first": ("steward", "1" * 24),
    "second": ("steward", "2" * 24),
    "onlooker": ("reader", "3" * 24),
}


def sign_in(page, name):
    page.get_by_label("Token").fill(TOKENS[name][1])
    press(page, "Enter")


def open_record(page, record):
    page.goto(f"/records?{urlencode({'name': record})}")


def compare(page, left, right):
    page.goto(f"/compare?{urlencode({'left': left, 'right': right})}")


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def click(scope, name, role="button"):
    """A button or link that leads to another page."""
    target = scope.get_by_role(role, name=name, exact=True).first
    with target.page.expect_navigation():
        target.click()


def open_dialog(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    return page.locator("dialog[open]")


def choose(dialog, typed, name):
    """Types into a dialog's search, and chooses a match."""
    dialog.get_by_role("searchbox").fill(typed)
    dialog.locator(".choices label", has_text=name).first.click()


def cell(page, field):
    return page.locator(f"#golden div[data-field={field}]")


def shown_pair(page):
    return page.locator(".pair thead .record").all_inner_texts()
