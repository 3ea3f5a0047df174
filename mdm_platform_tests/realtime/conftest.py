import pytest

from mdm_platform_tests.support.indexed import Indexed
from mdm_platform_tests.support.living import people, person

SETTINGS = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, phone: phone, city: city, tax_id: identifier, position: passthrough}
    matching: {never_differ: [tax_id]}
    sources:
      crm:
        key: id
        columns: {name: Name, email: E-mail, phone: phone, city: city, tax_id: tax_id, position: position}
      shop: {key: id, columns: {name: name, email: email, phone: phone, city: city}}
"""


def in_crm(row, **more):
    return {"Name": row.pop("name"), "E-mail": row.pop("email"), "tax_id": "", "position": "", **row, **more}


@pytest.fixture(scope="package")
def town(tmp_path_factory):
    """Sixty people, of whom twenty also shop, one with 300 accounts. Tests must not change it."""
    town = Indexed(tmp_path_factory.mktemp("town"), SETTINGS)
    crm = [in_crm(row) for row in people(60)]
    crm[1] |= {"tax_id": "111-22-3333", "position": "Maître d'hôtel"}
    crm[2] |= {"Name": "Zoë O'Müller"}
    crm[43] |= {"id": "Ab-30"}
    crm[40] |= {"Name": "William McDonald", "phone": "4015550178; 253 555 0131"}
    crm[41] |= {"Name": "Anne Marie Austin", "phone": "212-555-0178", "position": "Room 4012"}
    crm[42] |= {"city": "Austin", "E-mail": "lee.ray@example.org", "Name": "Lee Ray"}
    crm[39] |= {"E-mail": "ray.lee@example.org", "Name": "Ray Lee", "position": "ab 30"}
    namesakes = [
        person(100 + n, name="Mary Stone", city=f"Stone{chr(97 + n % 26)}{chr(97 + n // 26)}") for n in range(90)
    ]
    accounts = [person(7, f"7-{n}") for n in range(300)]
    town.run(crm=crm + [in_crm(row) for row in namesakes], shop=people(3, 23) + accounts)
    return town


@pytest.fixture(scope="package")
def index(town):
    return town.open()
