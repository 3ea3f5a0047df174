import pyarrow as pa
import pytest

from mdm_platform import tables
from mdm_platform.config.loading import parse_settings
from mdm_platform.errors import InputError
from mdm_platform.stages.relations import (
    fact_types,
    referenced_types,
    rekey_facts,
    resolve_references,
    with_dependents,
)
from mdm_platform.stages.survivorship import survive
from mdm_platform_tests.support.golden import lineage_of, prepare, record

SETTINGS = parse_settings("""
entities:
  contact:
    kind: person
    fields: {note: passthrough}
    sources:
      a: {references: {account: CRM accounts}}
      b: {references: {vendor: erp, same_as: a}}
  company:
    kind: organization
    fields: {note: passthrough}
    sources: {CRM accounts: {columns: {note: Note}}, erp: {references: {site: sites}}}
  site: {kind: location, fields: {note: passthrough}, sources: {sites: {columns: {note: Note}}}}
facts:
  orders: {references: {buyer: a}}
  visits: {references: {guest: a, host: erp}}
""")


@pytest.fixture
def crosswalks(engine, tmp_path):
    held = {
        "contact": [record("a:7", entity="Ann"), record("a:007", entity="Bo"), record("b:8", entity="Cy")],
        "company": [record("CRM accounts:1", entity="Acme"), record("erp:1", entity="Globex")],
    }
    for name, rows in held.items():
        engine.register("stored", pa.Table.from_pylist(rows, tables.CROSSWALK))
        engine.write("select * from stored", tmp_path / name)
    return {name: tmp_path / name for name in held}


def test_a_contacts_company_is_that_of_its_latest_reference_that_resolves(engine, crosswalks):
    contact, references = SETTINGS.entities["contact"], ["_ref__CRM accounts", "_ref__erp", "_ref__a"]
    records = [
        record("a:1", {references[0]: "1"}, day=1),
        record("b:1", {references[1]: "1"}, day=2),
        record("a:2", {references[0]: "404"}, day=3),
        record("a:3", {references[0]: "1"}, entity="F"),
        record("a:4", entity="G"),
        record("b:5", {references[2]: "4"}, entity="G"),
        record("b:6", {references[2]: "404"}, entity="G"),
    ]
    prepare(engine, contact, records, extra_columns=references)
    resolved = resolve_references(engine, SETTINGS, "contact", crosswalks)
    survive(engine, contact, related=resolved.columns)
    companies = {row["entity_id"]: row["company_entity_id"] for row in engine.rows("select * from golden")}
    assert companies == {"E": "Globex", "F": "Acme", "G": None}
    assert lineage_of(engine, "company_entity_id") == [("b:1", "most_recent")]
    assert resolved.summary == {"orphaned_references": 2}


def test_rerunning_a_type_reruns_those_that_refer_to_it():
    assert referenced_types(SETTINGS, "contact") == ["company"]
    assert with_dependents(SETTINGS, ["contact"]) == ["contact"]
    assert with_dependents(SETTINGS, ["site"]) == ["contact", "company", "site"]
    assert fact_types(SETTINGS, "visits") == ["company", "contact"]


def test_facts_keep_every_row_and_count_keys_that_lead_nowhere(engine, crosswalks):
    engine.register("facts", pa.table({"order no": list("12345"), "buyer": ["7", "007", "7", "8", None]}))
    assert rekey_facts(engine, SETTINGS, "orders", crosswalks) == {"rows": 5, "orphans": 1}
    rows = engine.rows('select * from rekeyed order by "order no"')
    assert [row["entity_id"] for row in rows] == ["Ann", "Bo", "Ann", None, None]


def test_each_of_several_references_gets_its_own_column(engine, crosswalks):
    engine.register("facts", pa.table({"guest": ["7"], "host": ["1"]}))
    rekey_facts(engine, SETTINGS, "visits", crosswalks)
    assert engine.rows("select * from rekeyed") == [
        {"guest": "7", "host": "1", "guest_entity_id": "Ann", "host_entity_id": "Globex"}
    ]


def test_a_fact_tables_own_entity_id_column_is_not_overwritten(engine, crosswalks):
    engine.register("facts", pa.table({"buyer": ["7"], "Entity_ID": ["mine"]}))
    with pytest.raises(InputError, match="already has a column 'entity_id'"):
        rekey_facts(engine, SETTINGS, "orders", crosswalks)
