"""Runs the commands that the manual shows, and follows its links."""

import re
import shlex
from pathlib import Path

import pytest

from mdm_platform_tests.support.cli import mdm

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)

# These keep running, or need Java, and have suites of their own.
ELSEWHERE = re.compile(r"mdm (serve|ui)\b|--engine spark")


def play(session):
    """Run each `$ mdm` line. The lines under it are part of what it prints."""
    for exchange in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, *shown = exchange.splitlines()
        if command.startswith("mdm ") and not ELSEWHERE.search(command):
            done = mdm(*shlex.split(command, comments=True)[1:])
            assert done.code == 0, f"{command}\n{done.err}"
            printed = " ".join((done.out + done.err).split())
            assert [line for line in shown if " ".join(line.split()) not in printed] == [], f"{command}\n{printed}"


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for block in BLOCK.finditer(text):
        if block[1] == "csv":
            Path(re.findall(r"`(\w+\.csv)`", text[: block.start()])[-1]).write_text(block[2], "utf-8")
        elif block[1] == "console":
            play(block[2])
    assert (tmp_path / "golden.xlsx").exists()


def test_the_other_pages_commands_work_on_the_sample_project(tmp_path, monkeypatch):
    assert mdm("demo", "--project", tmp_path / "demo").code == 0
    monkeypatch.chdir(tmp_path / "demo")
    for page in PAGES:
        for language, block in BLOCK.findall(page.read_text("utf-8")) if page.name != "tutorial.md" else []:
            if language == "console":
                play(block)
            elif language == "sh":
                play(re.sub(r"^(?=\S)", "$ ", block.replace("\\\n", ""), flags=re.M))
    assert (tmp_path / "recovered" / "mdm.yaml").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}, path
