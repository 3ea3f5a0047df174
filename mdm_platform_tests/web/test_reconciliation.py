import json

import pytest

from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import person


def reconcile(client, **queries):
    return client.post("/reconcile", data={"queries": json.dumps(queries)})


def test_every_service_in_the_manifest_answers(reader, ids):
    manifest = reader.get("/reconcile").json()
    assert (manifest["versions"], manifest["defaultTypes"]) == (["0.2"], [{"id": "person", "name": "person"}])
    for kind, prefix, first in (
        ("entity", person(2)["Name"][:12], ids["crm:2-a"]),
        ("type", "p", "person"),
        ("property", "ema", "email"),
    ):
        service = manifest["suggest"][kind]
        found = reader.get(service["service_url"] + service["service_path"], params={"prefix": prefix}).json()
        assert found["result"][0]["id"] == first
    for page in ("view", "preview"):
        assert person(2)["Email"] in reader.get(manifest[page]["url"].replace("{{id}}", ids["crm:2-a"])).text
    service = manifest["extend"]["propose_properties"]
    proposal = reader.get(service["service_url"] + service["service_path"], params={"type": "person", "limit": 1})
    assert proposal.json() == {"type": "person", "limit": 1, "properties": [{"id": "name", "name": "name"}]}


def test_properties_settle_what_a_shared_name_cannot(reader, ids):
    name, email = person(29)["Name"], {"pid": "email", "v": person(29)["Email"]}
    batch = reconcile(
        reader,
        q0={"query": name, "limit": 1},
        q1={"query": name, "type": "person", "properties": [email]},
        q2={"query": ids["crm:1-a"]},
        q3={"query": "Qqqq Xxxx"},
    ).json()
    assert [candidate["match"] for candidate in batch["q0"]["result"]] == [False]
    assert [(one["id"], one["name"]) for one in batch["q1"]["result"] if one["match"]] == [(ids["crm:29-a"], name)]
    assert batch["q2"]["result"][0]["id"] == ids["crm:1-a"]
    assert batch["q3"] == {"result": []}


def test_data_extension_gives_golden_values(reader, ids):
    query = {"ids": [ids["crm:2-a"], "unknown"], "properties": [{"id": "email"}]}
    assert reader.get("/reconcile", params={"extend": json.dumps(query)}).json() == {
        "meta": [{"id": "email", "name": "email"}],
        "rows": {ids["crm:2-a"]: {"email": [{"str": person(2)["Email"]}]}, "unknown": {"email": []}},
    }


@pytest.mark.parametrize("query", [{}, {"query": "a", "type": "ship"}, {"properties": [{"pid": "mail", "v": "a"}]}])
def test_a_faulty_query_is_refused(reader, query):
    assert reconcile(reader, q0=query).status_code == 400


def test_a_batch_past_the_announced_size_is_refused(reader):
    size = reader.get("/reconcile").json()["batchSize"]
    assert reconcile(reader, **{f"q{number}": {"query": "a"} for number in range(size + 1)}).status_code == 413


def test_only_openrefines_pages_may_call_it_from_a_browser(reader):
    answer = reader.get("/reconcile", headers={"Origin": "http://127.0.0.1:3333"})
    assert answer.headers["Access-Control-Allow-Origin"] == "http://127.0.0.1:3333"
    assert reader.get("/reconcile", headers={"Origin": "https://other.example"}).status_code == 403


def test_an_unusable_cell_costs_only_its_own_match(reader, ids):
    name, email = person(4)["Name"], {"pid": "email", "v": person(4)["Email"]}
    batch = reconcile(
        reader,
        long={"query": f"{name} {'x' * 200_000}", "properties": [email, {"pid": "company", "v": "y" * 200_000}]},
        odd={"query": "\0", "properties": [{"pid": "phone", "v": None}]},
        good={"query": name, "properties": [email]},
    ).json()
    assert [one["id"] for result in batch.values() for one in result["result"] if one["match"]] == [ids["crm:4-a"]]


def test_with_tokens_an_address_with_a_key_can_reconcile_and_do_nothing_else(project, ids, caplog):
    caplog.set_level("INFO", "uvicorn.mdm")
    client, token = (
        client_for(project.folder, tokens=f"desk:steward:{'s' * 24}"),
        {"Authorization": f"Bearer {'s' * 24}"},
    )
    address = client.post("/api/v1/openrefine-keys", headers=token).json()["url"]
    key, manifest = address.rpartition("/")[2], client.get(address).json()
    found = client.post(address, data={"queries": json.dumps({"q": {"query": person(2)["Name"]}})}).json()
    assert found["q"]["result"][0]["id"] == ids["crm:2-a"]
    suggest = manifest["suggest"]["type"]
    assert client.get(suggest["service_url"] + suggest["service_path"]).status_code == 200
    assert person(2)["Email"] in client.get(manifest["preview"]["url"].replace("{{id}}", ids["crm:2-a"])).text
    for headers in ({"Authorization": f"Bearer {key}"}, {"Cookie": f"mdm_session={key}"}):
        assert client.get("/api/v1/status", headers=headers).status_code == 401
    assert client.get("/reconcile/suggest/type", params={"key": key}).status_code == 401
    assert "/reconcile/key/" in client.post("/openrefine", headers=token).text
    client.post("/openrefine", headers=token, data={"withdraw": "true"})
    assert client.get(address).status_code == 401
    logged = "".join(record.getMessage() for record in caplog.records if record.name == "uvicorn.mdm")
    assert ("POST /" in logged, key in logged + client.get("/metrics", headers=token).text) == (True, False)
