"""A project of people who refer to companies."""

import json

import pytest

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
      accounts: {path: accounts.csv, key: id, columns: {name: Name, site: Site}}
"""


@pytest.fixture(scope="module")
def firms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firms")
    (folder / "mdm.yaml").write_text(SETTINGS)
    people = "".join(f"{n},{person(n)['Name']},{person(n)['Email']},a{n % 2}\n" for n in range(6))
    (folder / "crm.csv").write_text(f"id,Name,Email,Account\n{people}")
    (folder / "accounts.csv").write_text(
        "id,Name,Site\na0,Ashgrove Mills,ashgrove.example\na1,Tern Labs,tern.example\n"
    )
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


def test_a_running_server_follows_a_rename(firms, tmp_path):
    folder = firms.copy(tmp_path / "project").folder
    client = client_for(folder)
    entity_id = client.get("/api/v1/records/crm/1").json()["entity_id"]
    (folder / "mdm.yaml").write_text(SETTINGS.replace("crm: {", "sales: {renamed_from: crm, "))
    assert client.get("/api/v1/records/sales/1").json()["entity_id"] == entity_id
