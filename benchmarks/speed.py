"""Times mdm beside a plain Splink script, each as a whole process, on generated records.

    python -m benchmarks.speed [CASE...] [--records 1000000] [--rounds 3]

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

from benchmarks.generate import LAYOUTS, Skew, generate
from benchmarks.processes import Usage, run_module
from benchmarks.shuffles import logging_shuffles, shuffled_bytes
from mdm_platform.config.fields import Kind
from mdm_platform.config.loading import load_project
from mdm_platform.store import Store

CASES = {
    "first": "First run",
    "change": "After a 1% change",
    "large": "Ten times the records",
    "tenth": "A tenth of the records",
    "companies": "As many companies",
    "products": "As many products",
    "small": "1,000 records",
    "value": "One value on 10% of rows",
    "identical": "A run of identical rows",
    "chain": "A chain of exact links",
    "spark": "On a local Spark",
}
_SLOW = ("large", "spark")
_KINDS: dict[str, Kind] = {"companies": "organization", "products": "product"}

#: The engine's own limit in the large case, which is its default on a machine with 8 GB.
_LARGE_MEMORY = "6.4GB"


@dataclass(frozen=True)
class Result:
    name: str
    usage: Usage
    f1: float
    stages: dict[str, Any]
    stored_bytes: int = 0
    ids: int = 0
    """A checksum of every record's ID."""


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
    """Types and keys are inferred. Only three cases add a setting, before the clock starts."""
    sources = LAYOUTS[_KINDS.get(case, "person")].sources
    arguments = [*(data / f"{source}.csv" for source in sources), "--region=US", "--project", folder]
    if case in ("chain", "large", "spark"):
        run_module("mdm_platform", "init", *arguments)
        _add_setting(case, folder / "mdm.yaml")
    usage = run_module("mdm_platform", "resolve", *arguments)
    project = load_project(folder)
    snapshot, entity = Store.open(project).snapshots.current(), project.entity_name(None)
    assert snapshot is not None
    crosswalk = f"select source, source_id, entity_id from '{snapshot.table(entity, 'crosswalk')}/*.parquet'"
    stored = sum(file.stat().st_size for file in project.state.rglob("*.parquet"))
    f1 = pairwise_f1(crosswalk, data / "truth.csv")
    [(ids,)] = duckdb.connect().execute(f"select sum(md5_number_lower(row::varchar)) from ({crosswalk}) row").fetchall()
    return Result(CASES[case], usage, f1, snapshot.manifest.summaries[entity], stored, ids)


def _add_setting(case: str, file: Path) -> None:
    settings = YAML().load(file)
    if case == "large":
        settings["limits"] = {"memory": _LARGE_MEMORY}
    elif case == "spark":
        settings |= {"engine": "spark", "spark": {"conf": logging_shuffles(file.parent)}}
    else:
        next(iter(settings["entities"].values()))["matching"] = {"always_link": ["email", "phone"]}
    YAML().dump(settings, file)


def measure(cases: list[str], records: int, rounds: int, scratch: Path) -> None:
    splink, *results = _medians(records, rounds, scratch, change="change" in cases)
    first = results[0]
    print("| Work | Seconds | Times Splink | Times the first run | Peak GB | F1 |\n|---|---|---|---|---|---|")
    for result in (splink, *results):
        _show(result, splink, first)
    for case in (case for case in CASES if case in cases and case not in ("first", "change")):
        skew: Skew = case if case in ("value", "identical", "chain") else "none"  # type: ignore[assignment]
        size = {"small": 1000, "tenth": records // 10, "large": 10 * records}.get(case, records)
        generate(scratch / "data", size, skew=skew, kind=_KINDS.get(case, "person"))
        shutil.rmtree(scratch / "project")
        results.append(run_mdm(case, scratch / "data", scratch / "project"))
        _show(results[-1], splink, first)
    _show_stages(results)
    if "spark" in cases:
        same = "the same IDs as" if results[-1].ids == first.ids else "other IDs than"
        print(f"\nSpark shuffled {shuffled_bytes(scratch / 'project') / 1e9:.2f} GB, and gave {same} DuckDB.")


def _medians(records: int, rounds: int, scratch: Path, *, change: bool) -> list[Result]:
    """Splink, a first run and perhaps a run after a change. They take turns, so that a slow spell hits them all."""
    data, changed, project = scratch / "data", scratch / "changed", scratch / "project"
    generate(data, records)
    if change:
        generate(changed, records, change=0.01)
    turns = []
    for _ in range(rounds):
        shutil.rmtree(project, ignore_errors=True)
        turn = [run_splink(data), run_mdm("first", data, project)]
        turns.append([*turn, run_mdm("change", changed, project)] if change else turn)
        print("Seconds in this round:", *(f"{result.usage.seconds:.1f}" for result in turns[-1]), flush=True)
    return [sorted(runs, key=lambda run: run.usage.seconds)[rounds // 2] for runs in zip(*turns, strict=True)]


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
    parser.add_argument("cases", metavar="CASE", nargs="*", help=f"of {', '.join(CASES)}; default: the quick ones")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="of Splink, the first run and the change")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        cases = options.cases or [case for case in CASES if case not in _SLOW]
        measure(cases, options.records, options.rounds, Path(scratch))


if __name__ == "__main__":
    main()
