"""A project of people who refer to companies."""

import json

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import Stewarded, person

SETTINGS = """
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email}
    sources:
      crm: {path: crm.csv, key: id, columns: {name: Name, email: Email}, references: {Account: accounts}}
  company:
    kind: organization
    fields: {name: organization_name, site: website}
    sources:
      accounts: {path: accounts.csv, key: id, merged_into: Won, adopt_ids: Old, columns: {name: Name, site: Site}}
"""
ACCOUNTS = """id,Name,Site,Won,Old
a0,Ashgrove Mills,ashgrove.example,,urn:Firm/7
a1,Tern Labs,tern.example,,
001A0000006Vm9r,Ashgrove,,a0,
"""


@pytest.fixture(scope="module")
def firms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firms")
    (folder / "mdm.yaml").write_text(SETTINGS)
    people = "".join(f"{n},{person(n)['Name']},{person(n)['Email']},a{n % 2}\n" for n in range(6))
    (folder / "crm.csv").write_text(f"id,Name,Email,Account\n{people}")
    (folder / "accounts.csv").write_text(ACCOUNTS)
    return Stewarded(folder).run()


@pytest.fixture(scope="module")
def client(firms):
    return client_for(firms.folder)


def names(client, text, **more):
    return [hit["name"] for hit in client.get("/api/v1/search", params={"q": text, **more}).json()["results"]]


def test_a_companys_name_finds_it_first_and_then_its_people(client):
    first, *others = names(client, "ashgrove mils")
    assert (first, set(others)) == ("Ashgrove Mills", {person(n)["Name"] for n in (0, 2, 4)})
    assert names(client, f"{person(3)['Name'].split()[0]} tern") == [person(3)["Name"]]


def test_a_search_can_leave_out_the_entity_that_is_being_merged(client):
    own = client.get("/api/v1/records/crm/1").json()["entity_id"]
    assert set(names(client, "tern", type="contact", without=own)) == {person(n)["Name"] for n in (3, 5)}


def test_another_types_property_is_left_out_of_a_reconciliation(client):
    query = {"query": "Tern Labs", "type": "company", "properties": [{"pid": "email", "v": "a@tern.example"}]}
    answer = client.post("/reconcile", data={"queries": json.dumps({"q": query})}).json()
    assert answer["q"]["result"][0]["name"] == "Tern Labs"


def test_a_batch_answers_in_order_and_names_a_faulty_record(client):
    records = [person(4), {"Name": "Qqq Xxx"}, person(2)]
    batch = client.post("/api/v1/match/batch", json={"source": "crm", "records": records}).json()["results"]
    singles = [client.post("/api/v1/match", json={"source": "crm", "record": one}).json() for one in records]
    assert [result["matches"] for result in batch] == [single["matches"] for single in singles]
    assert [[match["source_id"] for match in result["matches"]] for result in batch] == [["4"], [], ["2"]]
    for faulty, status, told in (([{}, {"Nome": "x"}], 400, "records.1"), ([{}] * 1001, 422, "1000")):
        answer = client.post("/api/v1/match/batch", json={"source": "crm", "records": faulty})
        assert (answer.status_code, told in answer.json()["detail"]) == (status, True)


def test_a_running_server_follows_a_rename(firms, tmp_path):
    folder = firms.copy(tmp_path / "project").folder
    client = client_for(folder)
    entity_id = client.get("/api/v1/records/crm/1").json()["entity_id"]
    (folder / "mdm.yaml").write_text(SETTINGS.replace("crm: {", "sales: {renamed_from: crm, "))
    assert client.get("/api/v1/records/sales/1").json()["entity_id"] == entity_id


@pytest.mark.parametrize("key", ["001A0000006Vm9r", "001A0000006Vm9rIAC"])
def test_a_key_that_was_merged_away_leads_to_its_winner_under_an_adopted_id(firms, client, key):
    answer = client.get(f"/api/v1/records/accounts/{key}").json()
    assert (answer["source_id"], answer["entity_id"]) == ("a0", "urn:Firm/7")
    assert client.get("/api/v1/entities/urn:Firm/7").json() == answer["entity"]
    assert names(client, key) == ["Ashgrove Mills"]
    for subject in (f"accounts:{key}", "urn:Firm/7"):
        assert "urn:Firm/7 is live" in mdm("lookup", subject, "--project", firms.folder).out
