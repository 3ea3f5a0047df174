"""Reads a file of known answers, and lays it beside a snapshot's records."""

from pathlib import Path

from mdm_platform.connectors.files import LINE, read_table
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.errors import InputError


def register_truth(engine: Engine, path: Path) -> None:
    """Create `labelled` (_rid, source, entity, cluster) from the file and `crosswalk`.

    A row with a blank entity is unlabelled. A record that is not live has no `_rid` and is a cluster of its own.
    """
    engine.register("truth_rows", read_table(path, required=["source", "id", "entity"]))
    engine.create("truth", f"""
        select source, id, min(entity) as entity, count(distinct entity) as entities, max({name(LINE)}) as line
        from truth_rows where entity <> '' group by source, id""")  # fmt: skip
    if line := engine.scalar("select min(line) from truth where coalesce(source, '') = '' or coalesce(id, '') = ''"):
        raise InputError(f"Line {line} of {path} has an entity but no source or no id. Fill it in, or remove it.")
    if line := engine.scalar("select min(line) from truth where entities > 1"):
        raise InputError(f"Line {line} of {path} gives a second entity to a record. Keep one line for each record.")
    engine.create("labelled", """
        select c._rid, t.source, t.entity, coalesce(c.entity_id, cast(t.line as varchar) || t.id) as cluster
        from truth as t left join crosswalk as c on c.source = t.source and c.source_id = t.id""")  # fmt: skip
    if not engine.scalar("select count(_rid) from labelled"):
        raise InputError(
            f"{path} labels no live record. Its source and id must be those that `mdm export crosswalk` shows."
        )
    engine.drop("truth_rows", "truth")
