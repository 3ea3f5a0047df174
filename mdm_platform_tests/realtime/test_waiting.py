from mdm_platform.records import Record
from mdm_platform_tests.support.indexed import Indexed, found
from mdm_platform_tests.support.living import people, person

SETTINGS = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, phone: phone, city: city}
    sources:
      crm: {key: id, columns: {name: name, email: email, phone: phone, city: city}}
      leads: {key: id, admission: steward, columns: {name: name, email: email, phone: phone, city: city}}
"""


def test_pending_records_are_compared_with_each_other_and_with_nothing_else(tmp_path):
    town = Indexed(tmp_path, SETTINGS)
    town.run(crm=people(30), leads=[person(50, "a"), person(50, "b", phone=""), person(51, "c"), person(3, "d")])
    index = town.open()
    [match] = index.waiting_alike(Record("leads", "a"))
    assert (found([match]), match.entity_id, match.is_match) == (["leads:b"], None, True)
    for alone in (Record("leads", "c"), Record("leads", "d"), Record("crm", "3")):
        assert not [match for match in index.waiting_alike(alone) if match.is_match]
    assert not [match for match in index.match("crm", person(50, "new")) if match.source == "leads"]
