"""Rewrites a load without some of its rows."""

from collections.abc import Callable, Mapping
from pathlib import Path

from mdm_platform.config.sources import Feed, Source
from mdm_platform.engines import DuckDBEngine
from mdm_platform.stages.staging.intake import cell_of
from mdm_platform.stages.staging.timeline import former_or_current
from mdm_platform.store import files
from mdm_platform.store.loads import Load


def erase_from_load(load: Load, feed: Feed, is_erased: Callable[[str, Mapping[str, str]], str], scratch: Path) -> int:
    """Returns how many rows went. It is safe to repeat, and needs the writer lock.

    `is_erased` takes SQL for a row's key and for each field's text, and gives an SQL condition.
    """
    columns = load.details.columns
    mapped = feed.columns if isinstance(feed, Source) else {}
    fields = {
        field: cell_of(former_or_current(feed, column, columns) or "", columns) for field, column in mapped.items()
    }
    erased = is_erased("_key", fields)
    with DuckDBEngine(scratch) as engine:
        engine.read("stored", load.folder / "rows")
        engine.create("erased", f"select * from stored where {erased}")
        gone = engine.count("erased")
        # `rows` goes last, so that an interrupted erasure still finds there what to remove.
        for table in ["news", "rows"] if gone else []:
            if (load.folder / table).exists():
                engine.read("stored", load.folder / table)
                engine.write("select * from stored anti join erased using (_key)", scratch / f"{load.id}-{table}")
                (part,) = (scratch / f"{load.id}-{table}").iterdir()
                files.move_into_place(part, load.folder / table / part.name)
                files.remove(part.parent)
    return gone
