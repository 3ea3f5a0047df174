"""Installs the product as a stranger would, with the newest dependencies that its bounds allow.

MDM_TEST_PYTHONS lists the interpreters to try, separated by spaces. The default is the one that runs the tests.
"""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest

from mdm_platform_tests.support.dagster_ui import dagster_ui
from mdm_platform_tests.support.serving import served

REPOSITORY = Path(__file__).parents[2]
UV = os.environ.get("UV", "uv")
PYTHONS = os.environ.get("MDM_TEST_PYTHONS", "").split() or [sys.executable]


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source distribution, which proves that one complete too."""
    folder = tmp_path_factory.mktemp("dist")
    call(UV, "build", "--out-dir", folder, REPOSITORY)
    [built] = folder.glob("*.whl")
    return built


def install(requirement, python, folder):
    call(UV, "venv", "--python", python, folder / "venv")
    call(UV, "pip", "install", "--python", folder / "venv", requirement, cwd=folder)
    return folder / "venv" / "bin" / "mdm"


def try_it_out(mdm, folder):
    demo = call(mdm, "demo", "--project", "sample", cwd=folder)
    assert "Published snapshot 1" in demo.stderr and ".py:" not in demo.stderr
    project = folder / "sample"
    golden = call(mdm, "export", "golden", "--entity", "contact", cwd=project).stdout.splitlines()
    assert golden[0].startswith("entity_id,") and len(golden) > 100
    with served(project, folder / "serve.log", command=[mdm]) as address:
        assert "<html" in httpx.get(address, follow_redirects=True, timeout=60, trust_env=False).text
    with dagster_ui([mdm], project, folder / "ui.log") as dagster:
        assert {"contact/golden", "snapshot"} < dagster.assets()


def test_the_wheel_holds_the_sample_but_no_state_or_tests(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {"mdm_platform/seeds/mdm.yaml", "mdm_platform/py.typed"} < set(names)
    assert not [name for name in names if "/.mdm/" in name or "mdm_platform_tests" in name]


@pytest.mark.parametrize("python", PYTHONS)
def test_the_wheel_works_outside_the_checkout(wheel, python, tmp_path):
    try_it_out(install(wheel, python, tmp_path), tmp_path)


def test_a_git_url_works_outside_the_checkout(tmp_path):
    try_it_out(install(f"mdm-platform @ git+{REPOSITORY.as_uri()}", PYTHONS[0], tmp_path), tmp_path)
