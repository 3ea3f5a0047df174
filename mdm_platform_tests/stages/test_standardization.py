import random

import phonenumbers
import pyarrow as pa
import pytest

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.errors import InputError
from mdm_platform.stages.standardization import lookups
from mdm_platform.stages.standardization.lookups import build_lookup
from mdm_platform.standardizers.fields import STANDARDIZERS, standardize_record
from mdm_platform_tests.support.messy_values import messy_values
from mdm_platform_tests.support.standardized import standardize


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


def test_phones_and_postcodes_are_read_by_their_rows_country(engine):
    entity = entity_with({"phone": "phone", "zip": "postcode", "country": "country"})
    rows = [
        ("a", "030 901820", "1067", "Deutschland"),
        ("a", "030 901820", "1067", None),
        ("a", "01 5123456", "1010", "Autriche"),
        ("a", "0171 2345678", "1067", "Atlantis"),
        ("b", "0171 2345678", "2116", "USA"),
    ]
    stage(engine, entity, rows)
    standardize(engine, entity_with(entity.fields, a={}, b={"region": "DE"}), "US")
    read = [(row["phone__prefix"], row["phone__valid"], row["zip__clean"]) for row in result(engine)]
    assert read[:3] == [("+49", True, "01067"), ("+1", False, "01067"), ("+43", True, "1010")]
    assert read[3][0] == "+1"
    # No American number, so it is one of its source's region.
    assert read[4] == ("+49", True, "02116")


def test_each_postcode_is_read_by_the_country_of_its_own_address(engine):
    fields = {f"{label}_{kind}": kind for label in ("billing", "shipping") for kind in ("postcode", "country")}
    entity = entity_with({"birth_country": "country", **fields, "phone": "phone"})
    stage(engine, entity, [("a", "GB", "1067", "DE", "1010", "AT", "030 901820")])
    standardize(engine, entity, "US")
    (row,) = result(engine)
    assert (row["billing_postcode__clean"], row["shipping_postcode__clean"]) == ("01067", "1010")
    assert row["phone__prefix"] == "+49"


@pytest.mark.parametrize("worth_a_shortcut", [1, 10**6])
def test_rows_of_many_countries_are_cleaned_as_single_records_are(engine, monkeypatch, worth_a_shortcut):
    monkeypatch.setattr(lookups, "_WORTH_A_SHORTCUT", worth_a_shortcut)
    chance, rows = random.Random(3), []
    for country in ["US", "GB", "HU", "BY", "AR", "IT", "BR", "JM", "GG"]:
        examples = [phonenumbers.example_number_for_type(country, kind) for kind in (0, 1)]
        phones = [phonenumbers.format_number(number, style) for number in examples for style in (0, 1, 2)]
        phones += [phone.lstrip("0") for phone in phones] + messy_values("phone", 30)
        postcodes = [*messy_values("postcode", 10), "01310100"]
        rows += [("a", phone, chance.choice(postcodes), country) for phone in phones]
    entity = entity_with({"phone": "phone", "zip": "postcode", "country": "country"})
    stage(engine, entity, rows)
    conventions = standardize(engine, entity, "US")["conventions"]
    for row in result(engine):
        assert standardize_record(entity, conventions, "a", row).items() <= row.items()


@pytest.mark.parametrize(
    ("field", "written", "expected"),
    [
        ({"type": "identifier", "clean": "ltrim(value, 'K0')"}, ["K0042", "42", " ", None], ["42", "42", None, None]),
        ({"type": "number", "clean": "cast(VALUE as integer) / 100"}, ["1250", "many"], ["12.5", None]),
        ({"type": "date", "clean": "strptime(value, '%Y.%j')::date"}, ["2020.060"], ["2020-02-29"]),
        ({"type": "city", "clean": "nullif(value, 'HQ') -- ours"}, ["HQ", "Oslo"], [None, "oslo"]),
        ({"type": "category", "map": {"SW": "Software", "?!": ""}}, ["sw ", "SOFTWARE", "x"], ["software"] * 2 + ["x"]),
        ({"type": "boolean", "clean": "left(value, 1)", "map": {"a": "yes"}}, ["Active", "No"], ["true", "false"]),
    ],
)
def test_a_fields_own_sql_and_map_come_before_its_type_in_files_and_single_records(engine, field, written, expected):
    assert cleaned(engine, field, [("a", value) for value in written]) == expected
    for row in result(engine):
        alone = standardize_record(entity_with({"x": field}), {}, "a", row)
        assert alone == {column: row[column] for column in row if column.startswith("x")}


def test_a_value_on_which_clean_fails_is_invalid_and_not_missing(engine):
    cleaned(engine, {"type": "number", "clean": "cast(value as integer)"}, [("a", "$12"), ("a", "")])
    assert [row["x__valid"] for row in result(engine)] == [False, None]


def test_a_columns_convention_is_decided_on_its_rewritten_text(engine):
    field = {"type": "date", "clean": "replace(value, 'am ', '')"}
    assert cleaned(engine, field, [("a", "am 01.02.1990"), ("a", "am 25.02.1990")]) == ["1990-02-01", "1990-02-25"]
