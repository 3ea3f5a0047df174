import threading
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mdm_platform.config.engine import Limits
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.duckdb import safe_memory
from mdm_platform.pipeline.failures import as_expected
from mdm_platform.stages.joining import in_rounds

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


def test_tasks_side_by_side_replace_their_own_tables_at_the_same_time():
    schema, both_at_work = pa.schema([("n", pa.int64())]), threading.Barrier(2, timeout=60)

    def meet(batch):
        both_at_work.wait()
        return batch

    def make(table, rows):
        engine.create(table, f"select range as n from range({rows})")
        engine.map_batches(table, f"select n from {table}", meet, schema)
        return engine.count(table)

    with DuckDBEngine(limits=Limits(threads=2)) as engine:
        assert engine.side_by_side([partial(make, "few", 3), partial(make, "more", 5)]) == [3, 5]
        assert (engine.count("few"), engine.count("more")) == (3, 5)


def test_a_task_that_fails_stops_the_other_and_leaves_the_engine_usable():
    begun = threading.Event()

    def fail():
        begun.wait(60)
        raise KeyError("first")

    def never_end():
        begun.set()
        while True:
            engine.scalar("select max(hash(range)) from range(10000000)")

    with DuckDBEngine(limits=Limits(threads=2)) as engine:
        with pytest.raises(KeyError, match="first"):
            engine.side_by_side([never_end, fail])
        assert engine.scalar("select 2") == 2


def test_every_row_of_many_batches_is_mapped_once():
    schema = pa.schema([("n", pa.int64())])
    with DuckDBEngine(limits=Limits(threads=2)) as engine:
        engine.map_batches("mapped", "select range as n from range(900000)", lambda batch: batch, schema)
        assert engine.rows("select count(*) as rows, count(distinct n) as seen from mapped") == [
            {"rows": 900_000, "seen": 900_000}
        ]


def test_a_query_that_fails_on_a_late_row_is_not_an_error_to_show_and_log():
    query = "select cast(case when range = 2900000 then 'Ann Lee' else '1' end as bigint) as n from range(3000000)"
    with DuckDBEngine() as engine, pytest.raises(duckdb.Error, match="Ann Lee") as raised:
        engine.map_batches("mapped", query, lambda batch: batch, pa.schema([("n", pa.int64())]))
    assert as_expected(raised.value) is None


@pytest.mark.parametrize(("memory", "sizes"), [("8GB", [10]), ("600MB", [4, 4, 2])])
def test_with_less_memory_fewer_tables_are_joined_at_once(memory, sizes):
    with DuckDBEngine(limits=Limits(memory=memory, threads=2)) as engine:
        assert [len(joins) for joins in in_rounds(engine, range(10), 1_000_000, at_least=4)] == sizes
