import random

import pytest

from mdm_platform_tests.support.living import person


@pytest.fixture(scope="module")
def ids(town):
    return town.ids()


@pytest.mark.parametrize(
    ("text", "record"),
    [
        (person(30)["name"], "crm:30"),
        (" ".join(word[:5].upper() for word in reversed(person(30)["name"].split())), "crm:30"),
        (person(30)["email"], "crm:30"),
        ("Lee.Ray@example.org", "crm:42"),
        ("ray.lee@example.org", "crm:39"),
        ("shop:7-12", "crm:7"),
        ("7-12", "crm:7"),
        ("aB-30", "crm:Ab-30"),
        ("CRM:ab-30", "crm:Ab-30"),
        ("zoe omuller", "crm:2"),
        ("Zoë O’Müller", "crm:2"),
        ("O'Mueller", "crm:2"),
        ("maitre", "crm:1"),
        ("Dr. William McDonald", "crm:40"),
        ("Bill McDonald", "crm:40"),
        ("Wiliam MacDonnald", "crm:40"),
        ("Mc Donald, William", "crm:40"),
        ("Annemarie Austin", "crm:41"),
        ("austin", "crm:41"),
    ],
)
def test_search_puts_the_entity_that_was_meant_first(ids, index, text, record):
    assert index.search(text)[0] == ids[record]


@pytest.mark.parametrize(
    "text", ["(401) 555-0178", "+1 4015550178", "T +1 401 555 0178", "253-555-0131 x12", "tel: 1-253-555-0131"]
)
def test_a_phone_number_finds_its_owner_and_no_stranger_with_its_digits(ids, index, text):
    assert index.search(text) == [ids["crm:40"]]


def test_a_number_without_its_area_code_finds_all_who_have_it_and_an_unknown_one_nobody(ids, index):
    assert set(index.search("555-0178")) == {ids["crm:40"], ids["crm:41"]}
    assert index.search("(212) 555-4012 x9") == []


def test_any_one_slip_in_a_name_is_forgiven(ids, index):
    chance = random.Random(1)
    for number in range(10, 38):
        name = person(number)["name"]
        at = chance.choice([place for place in range(len(name) - 1) if " " not in name[place : place + 2]])
        head, own, following, tail = name[:at], name[at], name[at + 1], name[at + 2 :]
        for slip in (following, own + own + following, "x" + following, following + own):
            assert index.search(head + slip + tail)[0] == ids[f"crm:{number}"], (name, slip)


def test_search_takes_an_id_or_its_start_needs_every_word_and_has_a_limit(ids, index):
    for text in (ids["crm:9"], ids["crm:9"].upper(), ids["crm:9"][:8]):
        assert index.search(text) == [ids["crm:9"]]
    assert index.search("mary stone qqq") == index.search("") == index.search("%' \ud800") == []
    assert len(index.search("mary st", limit=7)) == 7
