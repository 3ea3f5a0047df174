import csv
import json
import random
import zipfile
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mdm_platform.connectors.exports import write_table
from mdm_platform.connectors.files.formulas import escape, unescape
from mdm_platform.errors import InputError
from mdm_platform_tests.support.feeds import read

FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "\t=1", "＝1", "'=1", "+1+HYPERLINK(A1)"]
HARMLESS = ["+1 (555) 010-1234", "+44 20 7946 0958 x12", "-12.5", "-1,234.50", "'t Hart", "007", 'a,"b"\nc', "<r>&</r>"]
TABLE = pa.table({"source": [*FORMULAS, *HARMLESS]})


def test_csv_makes_formulas_inert_and_leaves_phones_and_numbers(tmp_path):
    assert write_table(TABLE, tmp_path / "out.csv") == len(TABLE)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert [cell for (cell,) in csv.reader(file)] == ["source", *(f"'{cell}" for cell in FORMULAS), *HARMLESS]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_an_export_reads_back_exactly(tmp_path, suffix):
    write_table(TABLE, tmp_path / f"out{suffix}")
    assert read(tmp_path / f"out{suffix}") == (TABLE.to_pylist(), {})


def test_an_apostrophe_in_a_file_of_the_users_own_is_data(tmp_path):
    (tmp_path / "crm.csv").write_text("id,note\n1,'=1\n")
    assert read(tmp_path / "crm.csv")[0] == [{"id": "1", "note": "'=1"}]


def test_the_escape_is_reversible_for_any_text():
    rng = random.Random(0)
    cells = pa.array(["".join(rng.choices("'=+-@ \t1a", k=rng.randint(0, 5))) for _ in range(5_000)])
    assert unescape(escape(cells)) == cells


def test_a_workbook_holds_no_formula(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert "<f>" not in sheet


def test_lists_are_json_in_csv_and_lists_elsewhere(tmp_path, capfd):
    table = pa.table({"ids": [["a:1", "é:2"], None], "weight": [-0.5, None]})
    write_table(table)
    assert capfd.readouterr().out == 'ids,weight\n"[""a:1"", ""é:2""]",-0.5\n,\n'
    write_table(table, tmp_path / "out.jsonl")
    write_table(table, tmp_path / "out.parquet")
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()] == table.to_pylist()
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == table.to_pylist()


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out.xlsx").write_text("earlier")
    with pytest.raises(InputError, match="32,767"):
        write_table(pa.table({"note": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.xlsx", "earlier")]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_dates_and_booleans_are_written_in_every_format(tmp_path, suffix):
    table = pa.table({"born": [date(1985, 3, 4), date(1862, 9, 2)], "vip": [True, False]})
    write_table(table, tmp_path / f"out{suffix}")
    rows = [{"born": "1985-03-04", "vip": "true"}, {"born": "1862-09-02", "vip": "false"}]
    assert read(tmp_path / f"out{suffix}") == (rows, {})
