from datetime import datetime

import pyarrow as pa
import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.standardizers.dates import clean_date
from mdm_platform.standardizers.numbers import LATITUDE, clean_number
from mdm_platform.standardizers.timestamps import timestamp_sql


@pytest.mark.parametrize(
    "written",
    [
        *("1988-02-03", "1988/2/3", "19880203", "1988-02-03T23:30:00Z", "3/2/1988", "03.02.88", "03021988", "32176"),
        *("February 3rd, 1988", "3-Feb-88", "3. Februar 1988", "3 de febrero de 1988", "1988年2月3日"),
    ],
)
def test_every_spelling_of_a_date_gives_the_same_day(written):
    assert clean_date(written, "day_first") == {"clean": "1988-02-03", "valid": True}


@pytest.mark.parametrize(
    ("written", "order", "clean", "valid"),
    [
        ("3/2/06", "month_first", "2006-03-02", True),
        ("20/8/1991", "month_first", "1991-20-08", False),
        ("1990-02-30", "", "1990-02-30", False),
        ("3/2/1988", "", "1988", False),
        ("March 1988", "", "1988-03", True),
        ("1988-00-00", "", "1988", True),
        ("soon", "", None, False),
    ],
)
def test_a_date_is_never_guessed(written, order, clean, valid):
    date = clean_date(written, order)
    assert (date.get("clean"), date["valid"]) == (clean, valid)


@pytest.mark.parametrize("written", ["1900-01-01", "1/1/1900", "0000-00-00", "00/00/00", "9999-12-31", "0001-01-01"])
def test_a_filler_date_is_missing(written):
    assert clean_date(written, "month_first") is None


@pytest.mark.parametrize(
    ("written", "mark", "clean"),
    [
        ("$1,234.50", ".", "1234.5"),
        ("1.234,50 €", ",", "1234.5"),
        ("1\u202f234,5", ",", "1234.5"),
        ("CHF 1'234.50", ".", "1234.5"),
        ("12,34,567", ".", "1234567"),
        ("1.234", ",", "1234"),
        ("(12.00)", ".", "-12"),
        ("−7", "", "-7"),
        ("1.5E+3", ".", "1500"),
        ("$2.5M", ".", "2500000"),
        ("2.5 m", ".", "2.5"),
        ("12,5", ".", None),
        ("10-20", ".", None),
        ("9" * 400, ".", None),
    ],
)
def test_a_number_is_read_with_the_columns_decimal_mark(written, mark, clean):
    assert clean_number(written, mark).get("clean") == clean


@pytest.mark.parametrize(("written", "clean"), [("52,50", "52.5"), ("33°51'36\" S", "-33.86"), ("95.1", None)])
def test_a_coordinate_is_in_decimal_degrees(written, clean):
    assert LATITUDE.clean(written, "").get("clean") == clean


def test_timestamps_are_read_as_utc():
    expected = {
        "2020-02-01": datetime(2020, 2, 1),
        "2020-02-01T03:04:05+02:00": datetime(2020, 2, 1, 1, 4, 5),
        "2020.02.01 3:04 PM": datetime(2020, 2, 1, 15, 4),
        "1/2/20 15:04": datetime(2020, 2, 1, 15, 4),
        "01.02.1945": datetime(1945, 2, 1),
        "1-Feb-45": datetime(1945, 2, 1),
        "February 1, 2020": datetime(2020, 2, 1),
        "Sat, 1 Feb 2020 08:12:31 +0100": datetime(2020, 2, 1, 7, 12, 31),
        "20200201": datetime(2020, 2, 1),
        "1580515200": datetime(2020, 2, 1),
        "1580515200000": datetime(2020, 2, 1),
        "43862.5": datetime(2020, 2, 1, 12),
        "2/13/2020": None,
        "infinity": None,
    }
    with DuckDBEngine() as engine:
        engine.register("cells", pa.table({"cell": list(expected)}))
        rows = engine.rows(f"select cell, {timestamp_sql('cell', 'day_first')} as time from cells")
    assert {row["cell"]: row["time"] for row in rows} == expected
