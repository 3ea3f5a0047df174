"""Times mdm beside a plain Splink script, each as a whole process, on generated contacts.

    python -m benchmarks.speed [CASE...] [--records 1000000]

The first case is always run, since the others are measured against it.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from ruamel.yaml import YAML

from benchmarks.generate import SOURCES, Skew, generate
from benchmarks.processes import Usage, run_module
from mdm_platform.config.loading import load_project
from mdm_platform.store import Store

CASES = {
    "first": "First run",
    "change": "After a 1% change",
    "large": "Ten times the records",
    "small": "1,000 records",
    "value": "One value on 10% of rows",
    "identical": "A run of identical rows",
    "chain": "A chain of exact links",
}

#: The engine's own limit in the large case. Python and Arrow need the rest of 8 GB.
_LARGE_MEMORY = "5GB"


@dataclass(frozen=True)
class Result:
    name: str
    usage: Usage
    f1: float
    stages: dict[str, Any]
    stored_bytes: int = 0


def pairwise_f1(clusters: str, truth: Path) -> float:
    """`clusters` is SQL for rows of (source, id, cluster)."""
    pairs = "select sum(n * (n - 1)) from (select count(*) as n from labelled group by {})"
    query = f"""
        with found(source, id, cluster) as ({clusters}),
        labelled as (select * from read_csv(?, all_varchar = true) join found using (source, id))
        select 2 * ({pairs.format("cluster, entity")}) / (({pairs.format("cluster")}) + ({pairs.format("entity")}))"""
    return float(duckdb.connect().execute(query, [str(truth)]).fetchall()[0][0])


def run_splink(data: Path) -> Result:
    clusters = data / "splink.out"
    usage = run_module("benchmarks.plain_splink", data, clusters)
    f1 = pairwise_f1(f"from read_csv('{clusters}', all_varchar = true)", data / "truth.csv")
    return Result("Plain Splink", usage, f1, {})


def run_mdm(case: str, data: Path, folder: Path) -> Result:
    """Types and keys are inferred. Only the chain and the large case add a setting, before the clock starts."""
    arguments = [*(data / f"{source}.csv" for source in SOURCES), "--region=US", "--project", folder]
    if case in ("chain", "large"):
        run_module("mdm_platform", "init", *arguments)
        _add_setting(case, folder / "mdm.yaml")
    usage = run_module("mdm_platform", "resolve", *arguments)
    project = load_project(folder)
    snapshot, entity = Store.open(project).snapshots.current(), project.entity_name(None)
    assert snapshot is not None
    crosswalk = f"select source, source_id, entity_id from '{snapshot.table(entity, 'crosswalk')}/*.parquet'"
    stored = sum(file.stat().st_size for file in project.state.rglob("*.parquet"))
    f1 = pairwise_f1(crosswalk, data / "truth.csv")
    return Result(CASES[case], usage, f1, snapshot.manifest.summaries[entity], stored)


def _add_setting(case: str, file: Path) -> None:
    settings = YAML().load(file)
    if case == "large":
        settings["limits"] = {"memory": _LARGE_MEMORY}
    else:
        next(iter(settings["entities"].values()))["matching"] = {"always_link": ["email", "phone"]}
    YAML().dump(settings, file)


def measure(cases: list[str], records: int, scratch: Path) -> None:
    generate(scratch / "data", records)
    splink, first = run_splink(scratch / "data"), run_mdm("first", scratch / "data", scratch / "project")
    print("| Work | Seconds | Times Splink | Times the first run | Peak GB | F1 |\n|---|---|---|---|---|---|")
    results = [first]
    for result in (splink, first):
        _show(result, splink, first)
    for case in (case for case in CASES if case in cases and case != "first"):
        skew: Skew = case if case in ("value", "identical", "chain") else "none"  # type: ignore[assignment]
        size = {"small": 1000, "large": 10 * records}.get(case, records)
        generate(scratch / "data", size, change=0.01 if case == "change" else 0, skew=skew)
        if case != "change":
            shutil.rmtree(scratch / "project")
        results.append(run_mdm(case, scratch / "data", scratch / "project"))
        _show(results[-1], splink, first)
    _show_stages(results)


def _show(result: Result, splink: Result, first: Result) -> None:
    seconds = result.usage.seconds
    ratios = " | ".join(f"{seconds / other.usage.seconds:.2f}" for other in (splink, first))
    print(f"| {result.name} | {seconds:.1f} | {ratios} | {result.usage.gigabytes:.2f} | {result.f1:.3f} |", flush=True)


def _show_stages(results: list[Result]) -> None:
    stages = list(results[0].stages)
    print(f"\n| Seconds | {' | '.join(stages)} | the rest | pairs | MB stored |\n{'|---' * (len(stages) + 4)}|")
    for result in results:
        seconds = [result.stages[stage]["seconds"] for stage in stages]
        figures = " | ".join(f"{figure:.1f}" for figure in (*seconds, result.usage.seconds - sum(seconds)))
        pairs = result.stages["linkage"]["candidate_pairs"]
        print(f"| {result.name} | {figures} | {pairs:,} | {result.stored_bytes / 1e6:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", metavar="CASE", nargs="*", help=f"of {', '.join(CASES)}; default: all but large")
    parser.add_argument("--records", type=int, default=1_000_000)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.cases or [case for case in CASES if case != "large"], options.records, Path(scratch))


if __name__ == "__main__":
    main()
