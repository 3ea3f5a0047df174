from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform_tests.support.living import Living, people, person


def test_an_edited_row_with_no_key_keeps_its_id_but_a_housemate_does_not_take_it(tmp_path):
    living = Living(tmp_path)

    def ids(rows):
        living.run(list=rows)
        return {row["name"]: row["entity_id"] for row in living.table("golden")}

    before = ids(people(4))
    Desk(living.project, living.store, "ana").override(before[person(0)["name"]], "city", "Reno", until_changed=False)
    moved, housemate = person(0, city="Tulare", email="new@postbox.net"), person(9, phone=person(1)["phone"])
    namesake = person(8, name=person(2)["name"])
    after = ids([moved, housemate, namesake, person(3)])
    assert [after[row["name"]] in before.values() for row in (moved, housemate, namesake)] == [True, False, False]
    assert [row["name"] for row in living.table("golden") if row["city"] == "Reno"] == [moved["name"]]
    assert ids(people(4)) == before


def test_when_both_records_are_edited_the_id_stays_with_the_one_that_changed_least(tmp_path):
    living = Living(tmp_path)
    living.run(crm=[person(1, "a"), person(1, "b"), person(2, "c"), person(2, "d")])
    living.run(crm=[person(1, "a", city="Tulare"), person(8, "b"), person(9, "c"), person(2, "d", city="Tulare")])
    assert [living.ids(2)[f"crm:{key}"] == living.ids(1)[f"crm:{key}"] for key in "abcd"] == [True, False, False, True]


def test_a_lone_record_overwritten_by_a_known_person_takes_their_id(tmp_path):
    living = Living(tmp_path)
    living.run(crm=people(4))
    living.run(crm=[person(1, 0), person(1), person(2, email=person(3)["email"]), person(3)])
    before, after = living.ids(1), living.ids(2)
    assert (after["crm:0"], after["crm:3"]) == (before["crm:1"], before["crm:2"])
