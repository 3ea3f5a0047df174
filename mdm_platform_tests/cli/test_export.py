import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.stages.staging import load_landed
from mdm_platform.store import Pins, Store
from mdm_platform.tables import FACTS
from mdm_platform_tests.support.cli import mdm

SETTINGS = """
entities:
  contact:
    kind: person
    fields: {name: person_name}
    sources: {crm: {key: id, columns: {name: name}}}
facts:
  orders: {path: orders.csv, references: {buyer: crm}}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two snapshots, whose rows are stored out of order."""
    folder = tmp_path_factory.mktemp("export")
    (folder / "mdm.yaml").write_text(SETTINGS)
    (folder / "orders.csv").write_text("buyer,total\n1,5\n2\n")
    loaded = load_project(folder)
    store = Store.open(loaded)
    loads = [load.id for load in load_landed(loaded, store, "orders")]
    for name in ("Ann", "=Anna"):
        tables = {
            ("contact", "golden"): {"_rid": [1, 2], "entity_id": ["b", "a"], "name": ["Bob", name]},
            ("contact", "rejects"): {"source": ["crm"], "file": ["crm.csv"], "line": [7], "reason": ["why"]},
            (FACTS, "orders"): {"buyer": ["2", "1"], "entity_id": [None, "a"]},
        }
        with store.scratch() as scratch, DuckDBEngine() as engine:
            draft = store.snapshots.draft(scratch)
            for place, columns in tables.items():
                engine.register("made", pa.table(columns))
                engine.write("select * from made", draft.table(*place))
            store.snapshots.publish(draft, Pins(loads=loads, last_decision=0, last_erasure=0, settings={}, models={}))
    return folder


def test_a_table_is_sorted_and_has_no_internal_columns(project):
    assert mdm("export", "golden", "--project", project).out == "entity_id,name\na,'=Anna\nb,Bob\n"


def test_the_past_is_read_by_number_or_time(project):
    first = Store.open(load_project(project)).snapshots.get(1)
    for option in (["--snapshot", 1], ["--as-of", first.created_at.isoformat()]):
        assert mdm("export", "golden", "--project", project, *option).out == "entity_id,name\na,Ann\nb,Bob\n"


def test_a_file_leaves_standard_output_empty(project, tmp_path):
    result = mdm("export", "golden", "--project", project, "--output", tmp_path / "new" / "golden.parquet")
    assert (result.code, result.out) == (0, "")
    assert pq.read_table(tmp_path / "new" / "golden.parquet")["name"].to_pylist() == ["=Anna", "Bob"]


def test_fact_tables_and_their_rejects_are_exported(project):
    assert mdm("export", "orders", "--project", project).out == "buyer,entity_id\n1,a\n2,\n"
    rejects = mdm("export", "rejects", "--project", project).out.splitlines()
    assert rejects[1:] == ["crm,crm.csv,7,why", "orders,orders.csv,3,it has 1 cell where the header has 2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["goldn"], "Did you mean 'golden'"),
        (["golden", "--snapshot", 3], "no snapshot 3"),
        (["golden", "--output", "golden.pdf"], "must end in"),
    ],
)
def test_a_wrong_request_is_explained(project, arguments, message):
    result = mdm("export", *arguments, "--project", project)
    assert result.code == 2
    assert message in result.err
