from datetime import datetime

import pyarrow as pa
import pytest

from mdm_platform.stages.history import extend_history


@pytest.fixture
def publish(engine, tmp_path):
    """Publishes golden columns on a day in January, and gives the history with days for times."""
    days = []

    def run(day, **columns):
        engine.register("golden", pa.table(columns))
        previous = tmp_path / str(days[-1]) if days else None
        days.append(day)
        extend_history(engine, snapshot=len(days), at=datetime(2025, 1, day), previous=lambda _: previous)
        engine.write("select * from golden_history", tmp_path / str(day))
        rows = engine.rows("select * from golden_history order by entity_id, valid_from")
        return [row | {end: row[end] and row[end].day for end in ("valid_from", "valid_to")} for row in rows]

    return run


def test_only_a_changed_or_vanished_record_ends_its_period(publish):
    publish(1, entity_id=["a", "b", "c"], name=["Ann", None, "Cy"], ids=[["1"], ["2"], ["3"]])
    publish(2, entity_id=["a", "b"], name=["Ann", None], ids=[["1", "4"], ["2"]])
    history = publish(3, entity_id=["a", "b", "c"], name=["Ann", None, "Cy"], ids=[["1", "4"], ["2"], ["3"]])
    assert [(row["entity_id"], row["valid_from"], row["valid_to"]) for row in history] == [
        ("a", 1, 2),
        ("a", 2, None),
        ("b", 1, None),
        ("c", 1, 2),
        ("c", 3, None),
    ]


def test_old_values_outlast_fields_that_are_removed_or_change_type(publish):
    publish(1, entity_id=["a"], fax=["1"], email=["x"], Name=["Ann"])
    publish(2, entity_id=["a"], email=[["x", "y"]], city=["Oslo"], name=["Ann"])
    old, new = publish(3, entity_id=["a"], email=[["x", "y"]], city=["Oslo"], name=["Ann"])
    blank = dict.fromkeys(["fax", "email", "email__before_2", "city", "valid_to"]) | {"entity_id": "a", "name": "Ann"}
    assert old == blank | {"fax": "1", "email__before_2": "x", "valid_from": 1, "valid_to": 2}
    assert new == blank | {"email": ["x", "y"], "city": "Oslo", "valid_from": 2}
