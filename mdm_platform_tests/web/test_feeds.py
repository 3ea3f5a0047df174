"""What other systems read: the changes, and the metrics."""

import re

import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.store import Store
from mdm_platform.web.latencies import Latencies
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import person


@pytest.fixture(scope="module")
def changed(resolved, reader, tmp_path_factory):
    """Snapshot 2 has a merge and an override, and snapshot 3 an erasure."""
    project = resolved.copy(tmp_path_factory.mktemp("changed") / "project")
    project.decide("match", "crm:0-a", "crm:1-a")
    project.decide("override", "crm:2-a", "phone", "415 555 0100")
    project.run()
    assert mdm("erase", "crm:3-a", "--yes", "--project", project.folder).code == 0
    return project


def read_changes(client, **asked):
    changes, page = [], {"next": None}
    while page["next"] or not changes:
        page = client.get("/api/v1/changes", params=asked | ({"after": page["next"]} if changes else {})).json()
        changes += page["changes"]
    return changes, page["snapshot"]


def test_a_consumer_that_missed_snapshots_learns_of_values_merges_and_erasures(changed, ids):
    client = client_for(changed.folder)
    changes, reached = read_changes(client, since=1)
    by_id = {change["entity_id"]: change for change in changes}
    assert by_id[ids["crm:1-a"]]["merged_into"] == ids["crm:0-a"]
    updated, erased = by_id[ids["crm:2-a"]], by_id[ids["crm:3-a"]]
    assert (updated["change"], updated["fields"], updated["golden"]["phone"]) == ("updated", ["phone"], "415 555 0100")
    entity = client.get(f"/api/v1/entities/{ids['crm:2-a']}").json()
    assert updated["golden_clean"]["phone"] == entity["golden_clean"]["phone"] == "+14155550100"
    assert (erased["change"], erased["golden"], reached) == ("erased", None, 3)
    assert client.get("/api/v1/changes?since=3").json() == {"changes": [], "next": None, "snapshot": 3}
    assert client.get("/api/v1/changes?since=4").status_code == 400

    everything, _ = read_changes(client, since=0)
    assert read_changes(client, since=0, limit=9)[0] == everything
    assert {change["entity_id"] for change in everything if change["golden"]} == set(changed.ids().values())


def test_changes_that_were_pruned_are_refused_rather_than_skipped(changed, tmp_path):
    folder = changed.copy(tmp_path / "project").folder
    Store.open(load_project(folder)).prune([1, 2])
    client = client_for(folder)
    assert [client.get(f"/api/v1/changes?since={since}").status_code for since in (1, 2)] == [410, 200]


def test_metrics_give_freshness_backlog_and_latencies_and_no_keys(client, ids):
    client.get("/api/v1/records/crm/7-a")
    client.get("/api/v1/search", params={"q": person(7)["Name"]})
    client.post("/api/v1/decisions", json={"kind": "primary", "record": "crm:7-a"})
    written = client.get("/metrics").text
    samples = [line.rsplit(" ", 1) for line in written.splitlines() if not line.startswith("#")]
    values = {series: float(value) for series, value in samples}
    assert all(re.fullmatch(r'mdm_\w+(\{(\w+="[^"]*",?)+\})?', series) for series in values)
    assert (values["mdm_snapshot"], values["mdm_pending_decisions"], values["mdm_run_held"]) == (1, 1, 0)
    assert values['mdm_entities{type="person"}'] == len(set(ids.values()))
    assert values['mdm_source_timestamp_seconds{source="crm"}'] <= values["mdm_snapshot_timestamp_seconds"]
    assert 'mdm_review_backlog{type="person"}' in values
    assert values['mdm_request_duration_seconds_count{method="GET",route="/api/v1/search",status="200"}'] == 1
    assert "7-a" not in written


def test_workers_add_up_their_latencies(tmp_path, monkeypatch):
    for worker in (1, 2):
        monkeypatch.setattr("os.getpid", lambda worker=worker: worker)
        latencies = Latencies(tmp_path)
        latencies.observe("GET", "/health", 200, 0.25)
        totals = latencies.totals()
    *counts, seconds = totals["GET /health 200"]
    assert (sum(counts), seconds) == (2, 0.5)
