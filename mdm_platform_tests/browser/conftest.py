import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from mdm_platform_tests.support.serving import PATIENCE_SECONDS, served
from mdm_platform_tests.support.stewarded import Stewarded, create

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """One server for all tests, so each decides about other people."""
    project = Stewarded(create(tmp_path_factory.mktemp("people"))).run()
    with served(project.folder, project.folder / "server.log") as served_at:
        yield served_at


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or name it in CHROMIUM. `make test-browser` installs Debian's."
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as opened:
        yield opened


@pytest.fixture
def page(browser, address):
    """Fails its test on a script error, a breach of the content policy, or a request to another server."""
    faults = []
    with browser.new_context(base_url=address) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        yield page
    assert not faults
