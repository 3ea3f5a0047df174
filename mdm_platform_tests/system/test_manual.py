"""Runs the commands that the manual shows, and follows its links."""

import re
import shlex
from pathlib import Path

import duckdb
import pytest
from ruamel.yaml import YAML

from mdm_platform_tests.support.cli import mdm

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
#: Pages that start from their own files, and a file that each leaves behind.
WALKTHROUGHS = {"tutorial.md": "golden.xlsx", "crm-guide.md": "companies.xlsx"}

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


def edit_settings(fragment):
    """Put a fragment that starts with `# in: its.place` into mdm.yaml."""
    yaml = YAML()
    place = settings = yaml.load(Path("mdm.yaml"))
    for step in re.match(r"# in: (\S+)", fragment)[1].split("."):
        place = place[step]
    place.update(yaml.load(fragment))
    yaml.dump(settings, Path("mdm.yaml"))


def query(block):
    """The comments under a query are its rows."""
    with duckdb.connect(".mdm/master.duckdb", read_only=True) as master:
        rows = master.sql(f"select columns(*)::varchar from ({block}\n)").fetchall()
    assert [list(row) for row in rows] == [re.split(" {2,}", line) for line in re.findall("^-- (.*)", block, re.M)]


@pytest.mark.parametrize("page", WALKTHROUGHS)
def test_a_walkthrough_works_as_written(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    text, end, names = (ROOT / "docs" / page).read_text("utf-8"), 0, []
    for block in BLOCK.finditer(text):
        # The text before a run of CSV blocks names them in order.
        names = re.findall(r"`(\w+\.csv)`", text[end : block.start()]) or names[1:]
        end = block.end()
        if block[1] == "csv":
            Path(names[0]).write_text(block[2], "utf-8")
        elif step := {"console": play, "yaml": edit_settings, "sql": query}.get(block[1]):
            step(block[2])
    assert (tmp_path / WALKTHROUGHS[page]).exists()


def test_the_other_pages_commands_work_on_the_sample_project(tmp_path, monkeypatch):
    assert mdm("demo", "--project", tmp_path / "demo").code == 0
    monkeypatch.chdir(tmp_path / "demo")
    for page in PAGES:
        for language, block in BLOCK.findall(page.read_text("utf-8")) if page.name not in WALKTHROUGHS else []:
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
