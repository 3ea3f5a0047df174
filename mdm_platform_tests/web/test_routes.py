import json
from urllib.parse import quote

import pytest

from mdm_platform.store import checksums
from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import MARKUP, create, person, records_of


def decide(client, kind, **body):
    return client.post("/api/v1/decisions", json={"kind": kind, **body})


def test_a_match_takes_a_sources_columns_and_accepts_missing_ones(reader, ids):
    record = {"Email": person(3)["Email"].upper(), "Name": person(3)["Name"]}
    best = reader.post("/api/v1/match", json={"source": "crm", "record": record}).json()["matches"][0]
    assert best["entity_id"] == ids["crm:3-a"]
    assert best["probability"] > 0.9


def test_an_entity_comes_with_its_golden_record_and_its_records(reader, ids):
    entity = reader.get(f"/api/v1/entities/{ids['crm:3-a']}").json()
    assert entity["golden"]["email"] == person(3)["Email"]
    assert {f"{row['source']}:{row['source_id']}" for row in entity["records"]} == records_of(3)


def test_a_key_may_hold_characters_that_mean_something_in_an_address(reader):
    record = reader.get(f"/api/v1/records/crm/{quote('odd/1 ?#', safe='')}").json()
    assert record["entity"]["golden"]["name"] == MARKUP


def test_a_pending_record_has_no_entity_and_lists_those_it_may_belong_to(reader, ids):
    record = reader.get("/api/v1/records/leads/known").json()
    assert (record["entity_id"], record["duplicates"][0]["entity_id"]) == (None, ids["crm:21-a"])


def test_a_no_match_takes_an_entity_out_of_the_possible_duplicates_at_once(client, ids):
    def duplicates():
        return [one["entity_id"] for one in client.get("/api/v1/records/shop/29-twin").json()["duplicates"]]

    assert duplicates()[0] == ids["crm:29-a"]
    decide(client, "no-match", left="shop:29-twin", right="shop:29-b")
    assert ids["crm:29-a"] not in duplicates()


def test_a_submitted_record_gets_its_duplicates_and_is_found_by_the_next_match(client, ids):
    receipt = client.post("/api/v1/records", json={"source": "crm", "record": {"id": "again", **person(4)}})
    assert (receipt.status_code, receipt.json()["matches"][0]["entity_id"]) == (201, ids["crm:4-a"])
    client.post("/api/v1/records", json={"source": "crm", "record": {"id": "new", **person(70)}})
    best = client.post("/api/v1/match", json={"source": "shop", "record": person(70)}).json()["matches"][0]
    assert (best["source_id"], best["entity_id"]) == ("new", None)
    assert client.get("/api/v1/status").json()["submissions"] == 2


def test_decisions_are_logged_refused_and_undone(client):
    decide(client, "match", left="crm:0-a", right="crm:1-a", reason="same passport")
    decide(client, "match", left="crm:1-a", right="crm:2-a")
    refusal = decide(client, "no-match", left="crm:0-a", right="crm:2-a")
    assert (refusal.status_code, refusal.json()["decisions"]) == (409, [1, 2])
    assert client.post("/api/v1/decisions/2/undo").status_code == 201
    log = client.get("/api/v1/decisions").json()["decisions"]
    assert [(row["kind"], row["status"]) for row in log] == [
        ("undo", "pending"),
        ("match", "undone"),
        ("match", "pending"),
    ]
    assert (log[2]["who"], log[2]["reason"]) == ("steward", "same passport")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("match", '{"source": "nowhere", "record": {"Name": "x"}}', 400),
        ("match", '{"source": "crm", "record": {"Name": ["x"]}}', 422),
        ("match", '{"source": "crm", "record": {"Name": "\\ud800"}}', 422),
        ("match", '{"source": "crm", "record": {"Name": NaN}}', 422),
        ("match", '{"source": "crm", "recrod": {}}', 422),
        ("match", "{", 422),
        ("decisions", '{"kind": "match", "left": "crm:0-a", "right": "crm"}', 400),
        ("decisions", '{"kind": "move", "record": "crm:0-a", "to": " "}', 400),
        ("decisions", '{"kind": "override", "entity": "crm:0-a", "field": "name", "value": "\\u0000"}', 422),
        ("decisions", '{"kind": "merge"}', 422),
        ("decisions/99999999999999999999/undo", "{}", 400),
        ("runs", '{"action": "accept"}', 409),
    ],
)
def test_a_faulty_request_gets_a_sentence(reader, path, body, status):
    answer = reader.post(f"/api/v1/{path}", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, type(answer.json()["detail"])) == (status, str)


@pytest.mark.parametrize("path", ["entities/it's-unknown", "records/crm/unknown", "records/nowhere/1"])
def test_what_does_not_exist_is_not_found(reader, path):
    assert reader.get(f"/api/v1/{path}").status_code == 404


def test_before_the_first_run_the_server_is_healthy_and_says_what_to_do(tmp_path):
    client = client_for(create(tmp_path))
    assert client.get("/health").status_code == 200
    assert client.post("/api/v1/match", json={"source": "crm", "record": {}}).status_code == 503
    for page in ("/", "/review", "/search?q=a", "/pending"):
        assert "Start the first run" in client.get(page).text
    assert "No decisions yet" in client.get("/decisions").text


def test_a_mistake_in_the_settings_or_a_list_does_not_stop_lookups(project, client):
    settings = project.folder / "mdm.yaml"
    for edit in ("    stewardship: {merge_list: missing.csv}\n", "nonsense: ["):
        settings.write_text(settings.read_text() + edit)
        assert client.get("/api/v1/records/crm/0-a").status_code == 200
        assert "missing.csv" in decide(client, "primary", record="crm:0-a").json()["detail"]


def test_every_route_is_in_the_openapi_document_and_on_its_page(reader):
    paths = reader.get("/openapi.json").json()["paths"]
    assert {"/health", "/api/v1/match", "/api/v1/decisions", "/reconcile"} <= paths.keys()
    page = reader.get("/docs").text
    assert all(path in page for path in paths)


def test_a_model_of_another_release_is_answered_with_its_remedy(project):
    (model,) = project.folder.glob(".mdm/models/person/*/model.json")
    model.write_text(json.dumps(json.loads(model.read_text()) | {"fingerprint": "earlier"}))
    checksums.write_to_disk(model.parent, checksums.survey(model.parent))
    answer = client_for(project.folder).post("/api/v1/match", json={"source": "crm", "record": person(1)})
    assert (answer.status_code, "Run `mdm run` to renew it" in answer.json()["detail"]) == (500, True)
