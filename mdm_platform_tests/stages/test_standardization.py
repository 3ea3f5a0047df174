import pyarrow as pa
import pytest

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.errors import InputError
from mdm_platform.stages.standardization import Previous, standardize
from mdm_platform.stages.standardization.lookups import build_lookup
from mdm_platform.standardizers.fields import STANDARDIZERS, standardize_record
from mdm_platform_tests.support.messy_values import messy_values


def entity_with(fields, **sources):
    return EntityType.model_validate({"kind": "person", "fields": fields, "sources": sources or {"a": {}, "b": {}}})


def stage(engine, entity, rows):
    """Rows are (source, value, ...), with a value for each field."""
    records = [
        {"_rid": rid, "source": source, "source_id": str(rid), "_hash": repr(values)}
        | dict(zip(entity.fields, values, strict=True))
        for rid, (source, *values) in enumerate(rows)
    ]
    schema = {"_rid": pa.int64()} | dict.fromkeys(["source", "source_id", "_hash", *entity.fields], pa.string())
    engine.register("records", pa.Table.from_pylist(records, pa.schema(schema)))


def result(engine):
    return engine.rows("select * from standardized order by _rid")


def cleaned(engine, field, rows, region=None, **sources):
    entity = entity_with({"x": field}, **sources)
    stage(engine, entity, rows)
    standardize(engine, entity, region)
    return [row["x__clean"] for row in result(engine)]


@pytest.mark.parametrize("field_type", STANDARDIZERS)
def test_the_batch_and_a_single_record_are_cleaned_alike(engine, field_type):
    entity = entity_with({"x": field_type}, a={"region": "US"}, b={"region": "DE"}, c={"date_order": "day_first"})
    values = [None, "", *messy_values(field_type, 900)]
    stage(engine, entity, [("abc"[at % 3], value) for at, value in enumerate(values)])
    conventions = standardize(engine, entity, "GB" if field_type == "number" else None)["conventions"]
    rows = result(engine)
    assert [row["x"] for row in rows] == values
    for row in rows:
        alone = standardize_record(entity, conventions, row["source"], row)
        assert alone == {column: row[column] for column in row if column.startswith("x")}


@pytest.mark.parametrize("field_type", [name for name, each in STANDARDIZERS.items() if each.shortcut])
def test_those_values_are_cleaned_partly_in_sql_and_partly_in_python(engine, field_type):
    engine.register("written", pa.table({"value": messy_values(field_type, 300)}))
    _, (tried, in_python) = build_lookup(
        engine, "lookup", "select distinct value from written", Field(type=field_type), ""
    )
    assert 0 < engine.count(in_python) < engine.count(tried)


def test_fillers_that_span_two_fields_are_found(engine):
    entity = entity_with({"first": "given_name", "last": "family_name", "lat": "latitude", "lon": "longitude"})
    stage(engine, entity, [("a", "John", "Doe", "0.0", "0"), ("a", "John", "Roy", "51.48", "0")])
    standardize(engine, entity, None)
    rows = result(engine)
    assert [(row["first__valid"], row["lon__clean"]) for row in rows] == [(False, None), (True, "0")]
    assert all(standardize_record(entity, {}, "a", row).items() <= row.items() for row in rows)


def test_a_value_too_long_to_be_a_name_is_not_compared(engine):
    assert cleaned(engine, "person_name", [("a", "dr " * 100_000), ("a", "Ann " + "e" * 2_000)]) == [None, None]


def test_a_fields_own_placeholder_is_missing_in_any_spelling(engine):
    field = {"type": "phone", "placeholders": ["503-555-0100"]}
    rows = [("a", "(503) 555-0100"), ("a", "503 555 0100 x1"), ("a", "503-555-0101")]
    assert cleaned(engine, field, rows, "US") == [None, None, "5035550101"]


def test_one_telling_date_settles_its_whole_column_and_no_other(engine):
    rows = [("a", "01/02/1990"), ("a", "25/02/1990"), ("b", "01/02/1990")]
    assert cleaned(engine, "date", rows, "US") == ["1990-02-01", "1990-02-25", "1990-01-02"]


def test_a_sources_date_order_beats_the_region(engine):
    assert cleaned(engine, "date", [("a", "01/02/1990")], "US", a={"date_order": "day_first"}) == ["1990-02-01"]


@pytest.mark.parametrize("dates", [["01/02/1990"], ["25/02/1990", "02/25/1990"]])
def test_an_unsettled_date_order_is_refused_with_its_column_and_remedy(engine, dates):
    with pytest.raises(InputError, match=r"'Born' of source 'a'.*date_order") as refusal:
        cleaned(engine, "date", [("a", date) for date in dates], a={"columns": {"x": "Born"}})
    assert "1990" not in str(refusal.value)


def test_dates_that_need_no_order_need_no_region(engine):
    assert cleaned(engine, "date", [("a", "1990-01-02"), ("a", "3/3/1990")]) == ["1990-01-02", "1990-03-03"]


def test_the_decimal_mark_is_decided_for_a_whole_column(engine):
    rows = [("a", "1.234"), ("a", "12,5"), ("b", "1.234"), ("b", "12.5")]
    assert cleaned(engine, "number", rows) == ["1234", "12.5", "1.234", "12.5"]


def test_an_unsettled_decimal_mark_is_taken_from_the_region_or_refused(engine):
    assert cleaned(engine, "number", [("a", "1,234")], "DE") == ["1.234"]
    with pytest.raises(InputError, match="decimal mark"):
        cleaned(engine, "number", [("a", "1,234")])


def test_without_a_region_a_lost_zero_is_restored_from_the_other_postcodes(engine):
    assert cleaned(engine, "postcode", [("a", "02116"), ("a", "97219"), ("b", "2116")]) == ["02116", "97219", "02116"]


def test_no_records_give_an_empty_table_with_every_column(engine):
    entity = entity_with({"group": "email", "value": "date", "note": "passthrough"})
    stage(engine, entity, [])
    standardize(engine, entity, None)
    assert result(engine) == []
    assert {"group__all", "value__clean", "note"} <= set(engine.schema("standardized").names)


BEFORE = [("a", "Ann Lee", "01/02/1990"), ("a", "Bo Ng", None), ("b", "Cy Roy", "01/02/1990")]


@pytest.mark.parametrize(
    ("rows", "name", "reused"),
    [
        pytest.param(BEFORE, "person_name", 3, id="nothing changed"),
        pytest.param([BEFORE[0], ("a", "Bo Wu", None)], "person_name", 1, id="an edit and a deletion"),
        pytest.param([*BEFORE, ("a", "Di Fox", "25/02/1990")], "person_name", 1, id="a new row turns a source's dates"),
        pytest.param(BEFORE, {"type": "person_name", "placeholders": ["Bo Ng"]}, 0, id="a setting changed"),
    ],
)
def test_reusing_earlier_rows_gives_the_result_of_a_full_run(engine, tmp_path, rows, name, reused):
    entity = entity_with({"name": "person_name", "born": "date"})
    stage(engine, entity, BEFORE)
    previous = Previous(tmp_path / "stored", standardize(engine, entity, "US"))
    engine.write("select * from standardized", previous.folder)

    entity = entity_with({"name": name, "born": "date"})
    stage(engine, entity, rows)
    assert standardize(engine, entity, "US", previous)["reused"] == reused
    incremental = result(engine)
    standardize(engine, entity, "US")
    assert incremental == result(engine)
