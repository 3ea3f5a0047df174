import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import as_texts, decoding
from mdm_platform.errors import InputError
from mdm_platform_tests.support.feeds import read


def workbook(path, **sheets):
    """A cell is a value, or a value and its number format."""
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for position, cell in enumerate(row):
                    value, code = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(number, position, value, book.add_format({"num_format": code}))
    return path


def test_workbook_cells_read_as_they_are_shown(tmp_path):
    cells = {
        "007": "007",
        "00042": (42, "00000"),
        "123456789012345": 123456789012345,
        "41.8781136123456": 41.8781136123456,
        "0.3": 0.1 + 0.2,
        "1985-03-04": (datetime(1985, 3, 4), "dd/mm/yyyy"),
        "1985-03-04 10:30:00": (datetime(1985, 3, 4, 10, 30), "dd/mm/yyyy hh:mm"),
        "NA": "NA",
        "NULL": "NULL",
        "true": True,
    }
    rows = [[], [None, "Contacts"], [], [None, "id", "value"], *([None, 1, cell] for cell in cells.values())]
    read_rows, rejects = read(workbook(tmp_path / "a.xlsx", data=[*rows, [], [None, "Total", 10]]))
    assert read_rows == [{"id": "1", "value": text} for text in cells]
    assert rejects == {16: "it is a footer"}


def test_the_sheet_with_the_table_is_found_but_never_one_of_two(tmp_path):
    may, june = ([["id", "name"], [1, name]] for name in ("Ann", "Bob"))
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"], ["First"]], empty=[], may=may, june=june)
    assert read(path)[0] == [{"id": "1", "name": "Ann"}]
    assert read(path, Feed(sheet="june"))[0] == [{"id": "1", "name": "Bob"}]
    with pytest.raises(InputError, match="'may', 'june' all have the columns"):
        read(path, expected=["id"])
    with pytest.raises(InputError, match="Did you mean 'june'"):
        read(path, Feed(sheet="June 1"))


def test_parquet_values_become_faithful_text(tmp_path):
    columns = {
        "long": [2**63 - 1, None],
        "phone": [442079460958.0, float("nan")],
        "lat": pa.array([59.9, None], pa.float32()),
        "price": [Decimal("1.50"), None],
        "born": [date(1985, 3, 4), None],
        "seen": [datetime(2024, 5, 1, 10, tzinfo=UTC), datetime(2024, 5, 1, tzinfo=UTC)],
        "kind": pa.array(["007", None]).dictionary_encode(),
        "home": [{"city": "Oslo", "at": {"zip": "0150"}}, None],
        "tags": [["é", "b"], []],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    (first, second), _ = read(tmp_path / "a.parquet")
    assert first == {
        **{"long": "9223372036854775807", "phone": "442079460958", "lat": "59.9", "price": "1.50"},
        **{"born": "1985-03-04", "seen": "2024-05-01 10:00:00", "kind": "007"},
        **{"home.city": "Oslo", "home.at.zip": "0150", "tags": '["é", "b"]'},
    }
    assert second == dict.fromkeys(first) | {"seen": "2024-05-01"}


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (pa.decimal128(38, 9), ["1042", "0", "1000", "-12.5", "0.000000001", None]),
        (pa.decimal256(76, 38), ["5032447180", "0", "0.25"]),
        (pa.decimal128(10, 2), ["1042", "1.50", "100"]),
        (pa.decimal128(10, 0), ["1000", "0"]),
    ],
)
def test_decimals_lose_their_padding(kind, texts):
    [batch] = as_texts([pa.record_batch({"key": pa.array([text and Decimal(text) for text in texts], kind)})])
    assert batch["key"].to_pylist() == texts


@pytest.mark.parametrize(
    "column",
    [
        pa.array([(14, 3, 1_500_000_000), None], pa.month_day_nano_interval()),
        pa.array([[(1, 0, 0)], None], pa.list_(pa.month_day_nano_interval())),
        pa.array([90, None], pa.duration("s")),
        pa.array([2**31 - 1, None], pa.date32()),
        pa.array([2**63 - 1, None], pa.timestamp("us", "UTC")),
        pa.array([[2**31 - 1], None], pa.list_(pa.date32())),
        pa.array([[2**62], None], pa.list_(pa.timestamp("us"))),
        pa.array([b"\xff\x00", None], pa.binary_view()),
        pa.array([[(b"\xff", 1)], None], pa.map_(pa.binary(), pa.int8())),
        pa.array([1.5, None], pa.float16()),
        pa.RunEndEncodedArray.from_arrays([1, 2], ["a", None]),
        pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([7, 7]), pa.nulls(2, pa.string())]),
    ],
    ids=lambda column: str(column.type),
)
def test_a_column_of_any_type_has_a_text(column):
    [batch] = as_texts([pa.record_batch({"odd": column})])
    assert [bool(text) for text in batch["odd"].to_pylist()] == [True, False]


ONE = '{"id": 12345678901234567890123, "price": 1.50, "home": {"city": "Oslo"}, "tags": [1.0, "é"], "vip": true}'
TWO = '{"home": null, "id": "007", "tags": []}'
DOCUMENTS = {
    "a.jsonl": f"{ONE}\n\n{TWO}",
    "lines.json": f"{ONE}\r\n{TWO}\r\n",
    "array.json": f"\ufeff[\n{ONE},\n{TWO}\n]\n",
    "indented.jsonl": f"{ONE}\n{TWO}".replace(", ", ",\n  "),
    "wrapped.json": f'{{"count": 2, "data": [\n{ONE},\n{TWO}\n], "errors": []}}',
    "linked.json": f'{{"links": [{{"rel": "self"}}], "items": [{ONE}, {TWO}]}}',
    "twice_wrapped.json": f'{{"d": {{"results": [{ONE}, {TWO}]}}}}',
    "a.jsonl.gz": f"{ONE}\n{TWO}\n",
}


@pytest.mark.parametrize("block", [7, 1000])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_json_keeps_its_digits_and_flattens_its_objects(tmp_path, monkeypatch, name, block):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", block)
    content = DOCUMENTS[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    first = {"id": "12345678901234567890123", "price": "1.50", "home.city": "Oslo", "tags": '[1.0, "é"]', "vip": "true"}
    assert read(tmp_path / name, Feed(encoding="utf-8")) == ([first, dict.fromkeys(first) | {"id": "007"}], {})


def test_the_first_objects_of_a_list_are_columns_too(tmp_path):
    emails = [{"value": f"{box}@example.org"} for box in "abc"]
    (tmp_path / "a.json").write_text(json.dumps([{"emails": emails, "custom": {}}]))
    [row], _ = read(tmp_path / "a.json")
    assert json.loads(row.pop("emails")) == emails
    assert row == {"emails.1.value": "a@example.org", "emails.2.value": "b@example.org", "custom": None}


def test_a_broken_json_line_is_rejected_but_a_broken_array_stops_the_load(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 0, "na\n{"id": 1}\n[2]\n{"id": 3}\n')
    rows, rejects = read(tmp_path / "a.jsonl")
    assert (rows, list(rejects)) == ([{"id": "1"}, {"id": "3"}], [1, 3])
    (tmp_path / "a.json").write_text('[\n{"id": 1},\n{"id": 2}')
    with pytest.raises(InputError, match="line 3 is not valid JSON"):
        read(tmp_path / "a.json")


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "id")
        sheet.write(1_000_000, 1_500, "stray")


def one_text_many_times(path):
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 40_000), pa.array(["x" * 900_000]))
    pq.write_table(pa.table({"note": column}), path, store_schema=False, write_statistics=False)


BEYOND = {
    "cell.csv": lambda path: path.write_text("id,note\n1," + "x" * 1_000_001),
    "quoted.csv": lambda path: path.write_text('id,note\n1,"' + ("x" * 999 + "\n") * 3_000 + '"\n'),
    "columns.csv": lambda path: path.write_text(",".join(f"c{number}" for number in range(2_001))),
    "row.csv.gz": lambda path: path.write_bytes(gzip.compress(b"x" * 20_000_000, 1)),
    "bomb.csv.gz": lambda path: path.write_bytes(gzip.compress(b"a,b\n" * 250_000) * 200),
    "columns.json": lambda path: path.write_text(json.dumps([{f"c{number}": 1} for number in range(2_001)])),
    "nested.json": lambda path: path.write_text('{"a":' * 40 + "1" + "}" * 40),
    "abyss.json": lambda path: path.write_text("[" * 200_000),
    "sparse.xlsx": far_cell,
    "bomb.parquet": one_text_many_times,
}


@pytest.mark.parametrize("name", BEYOND)
def test_a_file_beyond_a_limit_is_refused(tmp_path, name):
    BEYOND[name](tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*the limit of"):
        read(tmp_path / name)
