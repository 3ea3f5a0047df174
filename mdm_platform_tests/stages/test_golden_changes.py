import pyarrow as pa
import pytest

from mdm_platform.stages.history import list_changes
from mdm_platform.stages.survivorship import STORED, survive
from mdm_platform_tests.support.golden import entity_type, prepare, record, store

FIELDS = {"city": "city", "tier": "passthrough"}
BEFORE = [record(f"a:{entity}", city="Oslo", entity=entity) for entity in "ABCDE"]


def changes(engine, fields, records, previous=lambda _: None, merged=None):
    entity = entity_type(fields)
    prepare(engine, entity, [row | {"_hash": repr(row)} for row in records])
    successors = pa.array([(merged or {}).get(each) for each in "ABCDEF"], pa.string())
    engine.register("id_registry", pa.table({"entity_id": list("ABCDEF"), "successor": successors}))
    survive(engine, entity)
    list_changes(engine, snapshot=7, previous=previous)
    rows = engine.rows("select * from golden_changes where snapshot = 7")
    return {row["entity_id"]: (row["change"], row["fields"], row["merged_into"]) for row in rows}


def test_each_changed_entity_is_listed_once_with_its_changed_fields(engine, tmp_path):
    assert changes(engine, FIELDS, BEFORE) == dict.fromkeys("ABCDE", ("created", ["city", "source_ids"], None))
    after = [BEFORE[0], BEFORE[1] | {"tier": "gold"}, BEFORE[2], BEFORE[3] | {"entity_id": "C"}]
    after.append(record("a:F", tier="tin", entity="F"))
    assert changes(engine, FIELDS, after, store(engine, tmp_path, *STORED), {"D": "C"}) == {
        "B": ("updated", ["tier"], None),
        "C": ("updated", ["source_ids"], None),
        "D": ("merged", [], "C"),
        "E": ("retired", [], None),
        "F": ("created", ["source_ids", "tier"], None),
    }


@pytest.mark.parametrize(
    ("fields", "changed"),
    [
        pytest.param(FIELDS | {"note": "text"}, False, id="an empty field is added"),
        pytest.param({"tier": "passthrough"}, True, id="a field is removed"),
        pytest.param(FIELDS | {"city": {"type": "city", "survivorship": "collect"}}, True, id="it becomes a list"),
        pytest.param(FIELDS | {"city": {"type": "city", "map": {"Oslo": "OSL"}}}, True, id="only golden_clean changes"),
    ],
)
def test_a_change_of_settings_lists_the_entities_whose_values_it_changes(engine, tmp_path, fields, changed):
    changes(engine, FIELDS, BEFORE)
    found = changes(engine, fields, BEFORE, store(engine, tmp_path, *STORED))
    assert found == dict.fromkeys("ABCDE" if changed else "", ("updated", ["city"], None))
