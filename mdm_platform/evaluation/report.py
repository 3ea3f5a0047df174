"""The report of a run: one HTML file that loads nothing, and holds counts and weights but no record or value."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from splink.internals.html_utils import load_chart_libraries

from mdm_platform.errors import InputError
from mdm_platform.evaluation import charts
from mdm_platform.quality.checks import CheckResult, figure
from mdm_platform.realtime.basis import Basis
from mdm_platform.store import Snapshot, Store
from mdm_platform.store.files import replacing


def write_report(store: Store, snapshot: Snapshot, entity_names: Sequence[str], path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}: its name must end in .html.")
    page = _render(store, snapshot, entity_names)
    with replacing(path) as file:
        file.write(page.encode())


def _render(store: Store, snapshot: Snapshot, entity_names: Sequence[str]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["figure"] = figure
    environment.policies["json.dumps_kwargs"] = {}
    template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    left_out = set(snapshot.entities()) - set(entity_names)
    checks = [CheckResult.model_validate(check) for check in snapshot.manifest.checks]
    return template.render(
        snapshot=snapshot,
        sections=[_section(store, Basis.of(store, snapshot, name)) for name in entity_names],
        checks=[check for check in checks if check.entity not in left_out],
        libraries=load_chart_libraries().values(),  # type: ignore[no-untyped-call]
    )


def _section(store: Store, basis: Basis) -> dict[str, Any]:
    with store.reader(basis.settings.limits) as engine:
        basis.read(engine, "crosswalk", "scored")
        drawn = {"sizes": charts.sizes_chart(engine)}
        if basis.recipe.comparisons and basis.can_match:
            drawn["weights"] = charts.weights_chart(engine, basis)
            if engine.count("scored"):
                drawn["histogram"] = charts.histogram_chart(engine)
                drawn["waterfall"] = charts.waterfall_chart(engine, basis)
        sources = engine.rows("select source, count(*) as records from crosswalk group by source order by source")
    return {
        "name": basis.name,
        "model": basis.snapshot.manifest.pins.models[basis.name],
        "stages": basis.snapshot.manifest.summaries[basis.name],
        "sources": {row["source"]: row["records"] for row in sources},
        "charts": drawn,
        "learnt": basis.model if "weights" in drawn else None,
    }
