"""A small project of invented people, each in four records, for tests of decisions and pages."""

import random
from collections import defaultdict

from mdm_platform_tests.support.projects import ProjectFolder, ids_in

MARKUP = '<img src=x onerror="document.title=1"><b>Zed</b>'
PEOPLE = 30
COLUMNS = ["id", "Name", "Email", "Phone", "Born", "Company"]
_SOURCE = "key: id, mode: full, columns: {name: Name, email: Email, phone: Phone, born: Born, company: Company}"
_SETTINGS = f"""
region: US
entities:
  person:
    kind: person
    fields: {{name: person_name, email: email, phone: phone, born: date, company: organization_name}}
    matching: {{review_threshold: 0.0001}}
    sources:
      crm: {{path: crm.csv, {_SOURCE}}}
      shop: {{path: shop.csv, {_SOURCE}}}
      leads: {{path: leads.csv, admission: steward, {_SOURCE}}}
"""


def person(number):
    chance = random.Random(number)
    given, family = ("".join(chance.choice("bdklmnprstv") + chance.choice("aeiou") for _ in range(4)) for _ in "12")
    return {
        "Name": f"{given} {family}".title(),
        "Email": f"{given}.{family}@example.org",
        "Phone": f"(415) {chance.randint(220, 899)}-{chance.randint(1000, 9999)}",
        "Born": f"{1950 + number}-{chance.randint(1, 12):02}-{chance.randint(2, 28):02}",
        "Company": f"{('Harbor', 'Juniper', 'Granite', 'Meadow', 'Copper', 'Willow')[number % 6]} Works",
    }


def source_rows():
    """Person n is crm:n-a, crm:n-b, shop:n-a and shop:n-b. The last five have a namesake, shop:n-twin."""
    fours = [{"id": f"{number}-{copy}", **person(number)} for number in range(PEOPLE) for copy in "ab"]
    namesakes = [
        {**person(number + 100), "id": f"{number}-twin", "Name": person(number)["Name"], "Born": ""}
        for number in range(PEOPLE - 5, PEOPLE)
    ]
    return {
        "crm": [*fours, {"id": "odd/1 ?#", **person(50), "Name": MARKUP}],
        "shop": [*map(dict, fours), *namesakes],
        "leads": [{"id": "known", **person(21)}, {"id": "double", **person(22)}],
    }


def write_source(folder, name, rows):
    ProjectFolder(folder).write(name, rows, COLUMNS)


def create(folder):
    ProjectFolder(folder).write_settings(_SETTINGS)
    for name, rows in source_rows().items():
        write_source(folder, name, rows)
    return folder


class Stewarded(ProjectFolder):
    table = ProjectFolder.exported

    def ids(self):
        return ids_in(self.table("crosswalk"))

    def members(self):
        entities = defaultdict(set)
        for record, entity_id in self.ids().items():
            entities[entity_id].add(record)
        return entities

    def golden(self, record):
        entity_id = self.ids()[record]
        return next(row for row in self.table("golden") if row["entity_id"] == entity_id)


def records_of(number):
    return {f"{source}:{number}-{copy}" for source in ("crm", "shop") for copy in "ab"}
