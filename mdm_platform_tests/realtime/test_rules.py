"""An entity type that is matched by exact rules alone."""

import pytest

from mdm_platform.records import Record
from mdm_platform_tests.support.indexed import Indexed, found
from mdm_platform_tests.support.living import people, person

SETTINGS = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, phone: phone, tax_id: identifier}
    matching:
      method: exact
      always_link: [email, {fields: [phone], within_days: 30}]
      never_differ: [tax_id]
    sources:
      crm: {key: id, updated: changed, columns: {name: name, email: email, phone: phone, tax_id: tax_id}}
      shop: {key: id, columns: {name: name, email: email}, references: {contact: crm}}
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    graph = Indexed(tmp_path_factory.mktemp("graph"), SETTINGS)
    crm = people(10) + [person(number, email="frontdesk77@postbox.net") for number in range(10, 20)]
    crm = [row | {"changed": "2024-03-01", "tax_id": "551-20-1937" * (row["id"] == "1")} for row in crm]
    shop = [person(1, f"1-{n}", contact="") for n in range(200)] + [person(50, contact="not-yet")]
    graph.run(crm=crm, shop=shop)
    return graph


@pytest.fixture(scope="module")
def index(graph):
    return graph.open()


def test_a_shared_value_is_a_certain_match(graph, index):
    (match,) = index.match("shop", {"email": person(1)["email"].upper()})

    assert (match.entity_id, match.probability, match.is_match) == (graph.ids()["crm:1"], 1, True)
    assert (match.reason, match.weight, match.evidence) == ("same email", None, [])


def test_what_no_rule_names_links_nobody(index):
    assert index.match("crm", {"name": person(2)["name"]}) == []
    assert index.compare(Record("crm", "1"), Record("crm", "2")) is None


def test_a_value_that_many_strangers_share_links_nobody(index):
    assert index.match("shop", {"email": "frontdesk77@postbox.net"}) == []


@pytest.mark.parametrize(("changed", "expected"), [("2024-03-31", ["crm:2"]), ("2024-04-01", []), (None, [])])
def test_a_rule_holds_only_within_its_days(index, changed, expected):
    assert found(index.match("crm", {"phone": person(2)["phone"], "changed": changed})) == expected


def test_references_link_in_both_directions(index):
    (match,) = index.match("shop", {"contact": "3"})

    assert (match.source_id, match.reason) == ("3", "reference to crm")
    assert found(index.match("crm", {"id": "not-yet"})) == ["shop:50"]
    assert index.match("shop", {"contact": "not-yet"}) == []


def test_never_differ_looks_at_the_whole_entity_and_overrules_a_rule(graph, index):
    matches = index.match("crm", {"email": f"{person(1)['email']}, {person(4)['email']}", "tax_id": "620-48-1175"})

    assert [(match.entity_id, match.is_match, match.reason) for match in matches] == [
        (graph.ids()["crm:4"], True, "same email"),
        (graph.ids()["crm:1"], False, "different tax_id"),
    ]


def test_a_reference_links_to_a_source_whose_name_ends_in_a_bracket(tmp_path):
    copied = Indexed(tmp_path, SETTINGS.replace("crm", "crm (1)"))
    copied.load("crm (1)", [person(3, changed="2024-03-01", tax_id="")])
    copied.run()
    assert found(copied.open().match("shop", {"contact": "3"})) == ["crm (1):3"]
