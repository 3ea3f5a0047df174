from playwright.sync_api import expect

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.stewarded import Stewarded, create


def test_the_report_draws_its_charts_without_loading_anything(browser, tmp_path):
    Stewarded(create(tmp_path)).run()
    report = tmp_path / "report.html"
    assert mdm("report", "--output", report, "--project", tmp_path).code == 0
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url))
        page.goto(report.as_uri())
        expect(page.locator(".chart svg.marks")).to_have_count(4)
        expect(page.locator(".chart", has_text="Final score")).to_contain_text("Prior")
    assert not faults
