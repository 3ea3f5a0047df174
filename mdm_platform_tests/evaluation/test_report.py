import json
import re

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.stewarded import Stewarded, create, source_rows


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Stewarded(create(tmp_path_factory.mktemp("reported"))).run()


@pytest.fixture(scope="module")
def report(project):
    assert mdm("report", "--output", project.folder / "report.html", "--project", project.folder).code == 0
    return (project.folder / "report.html").read_text(encoding="utf-8")


def test_the_report_holds_no_value_and_no_key(report):
    rows = [row for rows in source_rows().values() for row in rows]
    secrets = {word.lower() for row in rows for word in (*row["Name"].split()[-1:], row["Email"], row["Phone"])}
    assert not [secret for secret in secrets | {"25-twin"} if secret in report.lower()]


def test_the_chart_of_cluster_sizes_accounts_for_every_record(project, report):
    sizes = json.loads(re.findall(r'<script type="application/json">(.*?)</script>', report)[0])["data"]["values"]
    assert sum(int(bar["size"]) * bar["entities"] for bar in sizes) == len(project.ids())


def test_the_report_never_replaces_a_file_of_another_kind(project):
    refused = mdm("report", "--output", project.folder / "crm.csv", "--project", project.folder)
    assert refused.code == 2 and (project.folder / "crm.csv").read_text().startswith("id,")
