"""A project whose one source arrives in a landing folder."""

LANDED = """
region: US
publish: {duckdb: false}
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, city: city}
    matching: {method: exact, always_link: [email]}
    quality:
      expectations: [{name: has_city, expect: column_values_to_not_be_null, column: city, table: records}]
    sources:
      crm: {path: landing, key: id, mode: full, columns: {name: name, email: email, city: city}}
"""


def land(living, day, rows):
    (living.folder / "landing").mkdir(exist_ok=True)
    return living.write(f"landing/{day}", rows)
