from concurrent.futures import ThreadPoolExecutor

import pytest

from mdm_platform.errors import InputError
from mdm_platform_tests.support.indexed import as_sent, found
from mdm_platform_tests.support.living import person


def test_a_record_with_a_typo_finds_its_entity_once_and_says_why(town, index):
    row = person(5)

    (match,) = index.match("shop", row | {"name": row["name"][:-1] + "x"})

    assert (match.entity_id, match.is_match, match.reason) == (town.ids()["crm:5"], True, "model")
    levels = {evidence.name: evidence.level for evidence in match.evidence}
    assert (levels["email"], levels["family"], levels["id0"]) == ("same", "one typo", None)


@pytest.mark.parametrize("column", ["name", "email", "phone"])
def test_one_field_is_enough_to_find_an_entity(town, index, column):
    assert index.match("shop", {column: person(30)[column]})[0].entity_id == town.ids()["crm:30"]


def test_a_stranger_matches_nobody(index):
    assert index.match("shop", person(999)) == []


@pytest.mark.parametrize("record", [{}, {"name": None, "email": " "}, {"email": "n/a"}])
def test_an_empty_record_matches_nobody(index, record):
    assert index.match("shop", record) == []


def test_columns_may_be_spelt_freely_and_hold_numbers(index):
    record = {"e_mail": person(30)["email"], "PHONE": int(person(30)["phone"].replace("-", "")), "notes": ["any"]}

    (match,) = index.match("crm", record)

    assert [evidence.name for evidence in match.evidence if evidence.level == "same"] == ["email", "phone"]


def test_fields_can_be_matched_without_a_source(index):
    assert found(index.match_fields({"name": person(30)["name"], "email": person(30)["email"]})) == ["crm:30"]


def test_an_entity_with_hundreds_of_records_is_found_and_leaves_room_for_others(town, index):
    matches = index.match("shop", person(7, email=f"{person(7)['email']}; {person(31)['email']}"))

    assert matches[0].entity_id == town.ids()["shop:7-299"]
    assert len({match.entity_id for match in matches}) == len(matches)


def test_an_over_full_block_is_refined_by_the_other_values(town, index):
    for number in (100, 150, 189):
        city = index.record("crm", str(number))["city"]

        assert found(index.match("shop", {"name": "Mary Stone", "city": city}, limit=1)) == [f"crm:{number}"]


def test_matches_are_ranked_and_limited(index):
    matches = index.match("shop", {"name": "Mary Stone", "phone": person(120)["phone"]}, limit=3)
    assert found(matches)[0] == "crm:120"
    assert [match.weight for match in matches] == sorted((match.weight for match in matches), reverse=True)
    assert len(index.match("shop", {"name": "Mary Stone"}, limit=3)) == 3


def test_never_differ_overrules_the_model(index):
    record = as_sent(index, index.record("crm", "1"))

    (same,), (other,) = index.match("crm", record), index.match("crm", record | {"tax_id": "987-65-1240"})

    assert same.is_match
    assert (other.is_match, other.probability, other.reason) == (False, 0, "different tax_id")


def test_threads_get_their_own_answers(town, index):
    with ThreadPoolExecutor(6) as pool:
        firsts = list(pool.map(lambda number: index.match("shop", person(number))[0].entity_id, range(8, 39)))

    assert firsts == [town.ids()[f"crm:{number}"] for number in range(8, 39)]


def test_text_stays_text(index):
    assert index.match("shop", {"name": "'); drop table sides; --", "city": "$1 ? {0} \\ \0"}) == []
    assert index.match("shop", person(30))


@pytest.mark.parametrize(
    ("source", "record", "message"),
    [
        ("shopp", {"name": "Ann"}, "shop"),
        ("shop", {"nome": "Ann"}, "none of the expected columns: id, name"),
        ("shop", {"name": {"first": "Ann"}}, "'name' must be text"),
        ("shop", {"name": "\ud800"}, "not valid Unicode"),
        ("shop", {"name": "a" * 100_001}, "longer than the limit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(index, source, record, message):
    with pytest.raises(InputError, match=message):
        index.match(source, record)
