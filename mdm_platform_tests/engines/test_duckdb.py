import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.duckdb import safe_memory

VARIED = "select range as n, md5(range::varchar) as hashed, range / 7 as share from range(5000)"


def test_files_for_other_systems_keep_to_the_oldest_encodings(tmp_path):
    with DuckDBEngine() as engine:
        engine.write(VARIED, tmp_path / "ours")
        engine.write_for_others(VARIED, tmp_path / "theirs")
    group = pq.read_metadata(tmp_path / "theirs" / "part-0.parquet").row_group(0)
    assert {encoding for column in range(3) for encoding in group.column(column).encodings} == {"PLAIN"}
    assert pq.read_table(tmp_path / "ours") == pq.read_table(tmp_path / "theirs")


@pytest.mark.parametrize(("machine", "engine"), [(64, 51.2), (8, 6.4), (4, 2.5), (1, 0.25)])
def test_the_default_memory_limit_leaves_room_on_a_small_machine(machine, engine):
    assert safe_memory(int(machine * 0.8e9)) == pytest.approx(engine * 1e9)


def test_groups_arrive_whole_even_after_a_failed_attempt():
    schema, groups = pa.schema([("size", pa.int64())]), "select range % 7 as g from range(70)"
    with DuckDBEngine() as engine:
        with pytest.raises(KeyError):
            engine.map_groups("sizes", groups, "g", lambda rows: rows["absent"], schema)
        engine.map_groups("sizes", groups, "g", lambda rows: pa.table({"size": [len(rows)]}), schema)
        assert engine.rows("select * from sizes") == [{"size": 10}] * 7
