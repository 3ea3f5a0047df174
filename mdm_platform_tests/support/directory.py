"""A small directory of invented people and their companies, with one example of everything that the pages show.

Exact rules make its entities, so that tests of the pages do not depend on the model's scores.
"""

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform_tests.support.projects import ProjectFolder
from mdm_platform_tests.support.stewarded import MARKUP, person

PEOPLE = 40
_CONTACT = "name: Name, email: Email, phone: Phone"
_FIRM = "key: id, mode: full, parent: Parent, columns: {name: Name, tax_id: Tax}"
_SETTINGS = f"""
region: US
entities:
  person:
    kind: person
    fields:
      first: given_name
      last: family_name
      name: person_name
      email: {{type: email, survivorship: {{source_priority: [shop, crm]}}}}
      phone: phone
      born: date
      street: address
      city: city
      no_mail: opt_out
    matching: {{always_link: [email, phone], merge_threshold: 0.9999, review_threshold: 0.0001}}
    stewardship: {{merge_list: merge.csv}}
    sources:
      crm:
        path: crm.csv
        key: id
        mode: full
        columns:
          {{first: First, last: Last, email: Email, phone: Phone, born: Born, street: Street, city: City, no_mail: Out}}
        references: {{Account: accounts}}
      shop: {{path: shop.csv, key: id, mode: full, columns: {{{_CONTACT}}}}}
      leads: {{path: leads.csv, key: id, mode: full, admission: steward, columns: {{{_CONTACT}}}}}
  company:
    kind: organization
    fields: {{name: organization_name, tax_id: identifier}}
    matching: {{method: exact, always_link: [tax_id]}}
    sources:
      accounts: {{path: accounts.csv, {_FIRM}}}
      erp: {{path: erp.csv, {_FIRM}}}
facts:
  orders: {{path: orders.csv, key: id, references: {{buyer: shop}}}}
"""
_FIRMS = {
    "accounts": [
        ("top", "Harbor Holding", "", "TX48213"),
        ("west", "Harbor West", "top", "TX59324"),
        ("depot", "Harbor Depot", "west", "TX60435"),
        ("torn", "Juniper Freight", "west", "TX71546"),
        ("hen", "Granite Mills", "egg", "TX82657"),
        ("egg", "Copper Foundry", "hen", "TX93768"),
        ("alone", "Meadow Bakery", "", "TX14879"),
    ],
    "erp": [("torn", "Juniper Freight", "rival", "TX71546"), ("rival", "Willow Group", "", "TX25980")],
}


def name_of(number):
    return person(number)["Name"]


def contact(key, number, **changes):
    return {"id": key, **{column: person(number)[column] for column in ("Name", "Email", "Phone")}, **changes}


def source_rows():
    """Person n is crm:n and shop:n, and works at accounts:top. The last eight have a namesake, shop:n-twin.

    Only shop:link ties shop:first to shop:last. The merge list joins shop:listed to person 1.
    """
    crm = [
        {
            "id": str(number),
            **dict(zip(("First", "Last"), name_of(number).split(), strict=True)),
            **{column: person(number)[column] for column in ("Email", "Phone", "Born")},
            "Street": f"{100 + 7 * number} {name_of(number + 200).split()[0]} Street",
            "City": ("Portland", "Salem", "Eugene")[number % 3],
            "Out": "yes" if number % 2 else "no",
            "Account": "top",
        }
        for number in range(PEOPLE)
    ]
    shop = [
        *(contact(str(number), number) for number in range(PEOPLE)),
        *(contact(f"{n}-twin", n, Email="", Phone="") for n in range(PEOPLE - 8, PEOPLE)),
        contact("first", 60, Phone=""),
        contact("link", 61, Email=person(60)["Email"], Phone=person(62)["Phone"]),
        contact("last", 62, Email=""),
        contact("listed", 63),
        contact("odd/1 ?#", 64, Name=MARKUP),
    ]
    leads = [
        contact("known", 21),
        contact("named", 22),
        contact("new-a", 70),
        contact("new-b", 70),
        contact("new-c", 71),
    ]
    firms = {
        source: [dict(zip(("id", "Name", "Parent", "Tax"), row, strict=True)) for row in rows]
        for source, rows in _FIRMS.items()
    }
    orders = [{"id": key, "buyer": buyer} for key, buyer in (("1", "0"), ("2", "nobody"), ("", "3"), ("4", "3"))]
    listed = {"left_source": "shop", "left_id": "listed", "right_source": "crm", "right_id": "1", "reason": "Renamed"}
    return {"crm": crm, "shop": shop, "leads": leads, **firms, "orders": orders, "merge": [listed]}


class Directory(ProjectFolder):
    @classmethod
    def create(cls, folder):
        directory = cls(folder).write_settings(_SETTINGS)
        for name, rows in source_rows().items():
            directory.write(name, rows)
        return directory.run()

    def desk(self, who="colleague"):
        return Desk(self.project, self.store, who)

    def decisions_on(self, record):
        return [row for row in self.store.decisions.all() if row.payload.get("record") == list(Record.parse(record))]
