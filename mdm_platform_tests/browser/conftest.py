import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from mdm_platform_tests.browser.steps import LAPTOP, TOKENS, sign_in
from mdm_platform_tests.support.directory import Directory
from mdm_platform_tests.support.serving import served

_PATIENCE_MS = 180_000
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-pings",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def directory(tmp_path_factory):
    """One project for all tests, so each decides about other people."""
    return Directory.create(tmp_path_factory.mktemp("directory"))


@pytest.fixture(scope="session")
def address(directory):
    tokens = ",".join(f"{name}:{role}:{secret}" for name, (role, secret) in TOKENS.items())
    with served(directory.folder, directory.folder / "server.log", os.environ | {"MDM_TOKENS": tokens}) as served_at:
        yield served_at


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or name it in CHROMIUM. `make test-browser` installs Debian's."
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as opened:
        yield opened


@pytest.fixture(scope="session")
def _tabs(browser, address):
    """Gives each name one signed-in tab, and collects script errors, policy breaches and requests to other servers."""
    tabs, faults = {}, []
    with ExitStack() as stack:

        def tab_of(name):
            if name not in tabs:
                tab = tabs[name] = stack.enter_context(browser.new_context(base_url=address)).new_page()
                tab.set_default_timeout(_PATIENCE_MS)
                tab.on("pageerror", faults.append)
                tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
                tab.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
                tab.on("response", lambda answer: answer.status >= 500 and faults.append(answer.url))
                tab.goto("/sign-in?then=/search")
                sign_in(tab, name)
            return tabs[name]

        yield tab_of, tabs, faults


@pytest.fixture
def page_of(_tabs):
    tab_of, tabs, faults = _tabs

    def page_of(name):
        tab = tab_of(name)
        tab.set_viewport_size(LAPTOP)
        return tab

    yield page_of
    for tab in tabs.values():
        tab.unroute_all()
        tab.goto("about:blank")
    found = faults.copy()
    faults.clear()
    assert not found


@pytest.fixture
def page(page_of):
    return page_of("first")
