"""Times mdm beside a plain Splink script, each as a whole process, on generated records.

    python -m benchmarks.speed [CASE...] [--records 1000000] [--rounds 3] [--peer SCRIPT]

The first case is always run, since the others are measured against it.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb
from ruamel.yaml import YAML

from benchmarks.change_feed import ChangeFeed
from benchmarks.generate import LAYOUTS, Skew, generate
from benchmarks.processes import Usage, run_module, run_python
from benchmarks.shuffles import logging_shuffles, shuffled_bytes
from mdm_platform.config.fields import Kind
from mdm_platform.config.loading import load_project
from mdm_platform.engines.layers import layers_of, visible_rows
from mdm_platform.store import Store

CASES = {
    "first": "First run",
    "change": "After a 1% change",
    "feed": "After 1,000 changed rows in feeds",
    "decision": "After one decision",
    "hundredth": "The hundredth run of 1,000 rows",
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
_SLOW = ("hundredth", "large", "spark")
_OF_FEEDS = ("feed", "decision", "hundredth")
_PLAIN_SPLINK = Path(__file__).with_name("plain_splink.py")
_KINDS: dict[str, Kind] = {"companies": "organization", "products": "product"}

#: The engine's own limit in the large case, which is its default on a machine with 8 GB.
_LARGE_MEMORY = "6.4GB"


@dataclass(frozen=True)
class Result:
    name: str
    usage: Usage
    f1: float | None
    stages: dict[str, Any]
    added_bytes: int = 0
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


def run_peer(script: Path, data: Path) -> Result:
    clusters = data / "peer.out"
    usage = run_python(script, data, clusters)
    f1 = pairwise_f1(f"from read_csv('{clusters}', all_varchar = true)", data / "truth.csv")
    return Result("Plain Splink" if script == _PLAIN_SPLINK else script.name, usage, f1, {})


def run_mdm(case: str, data: Path, folder: Path) -> Result:
    """Types and keys are inferred. Only two cases add a setting, before the clock starts."""
    sources = LAYOUTS[_KINDS.get(case, "person")].sources
    arguments = [*(data / f"{source}.csv" for source in sources), "--region=US"]
    if case in ("chain", "spark"):
        run_module("mdm_platform", "init", *arguments, "--project", folder)
        _add_setting(case, folder / "mdm.yaml")
    return _timed(case, folder, data / "truth.csv", "resolve", *arguments)


def run_feeds(cases: list[str], records: int, rounds: int, scratch: Path) -> Iterator[Result]:
    """Small runs, one after another in one project. Each result is the median of some `rounds`."""
    project, is_large = scratch / "feeds", "large" in cases
    feed, turns = ChangeFeed(scratch / "changes", project), 100 if "hundredth" in cases else rounds
    feed.prepare(records, turns)
    if is_large:
        _add_setting("large", project / "mdm.yaml")
    first = _timed("large", project, feed.truth if is_large else None, "run")
    if is_large:
        yield first
    runs = []
    for turn in range(1, turns + 1):
        feed.deliver(turn)
        runs.append(_timed("feed", project, None, "run"))
    yield replace(_median(runs[:rounds]), name=CASES["feed"] + ", on those" * is_large)
    if "hundredth" in cases:
        yield replace(_median(runs[-rounds:]), name=CASES["hundredth"])
        slowest, added = max(run.usage.seconds for run in runs), sum(run.added_bytes for run in runs)
        print(f"The slowest of the hundred took {slowest:.1f} s, and together they added {added / 1e6:,.0f} MB.")
    if "decision" in cases:
        runs = []
        for left, right in feed.strangers(rounds):
            run_module("mdm_platform", "decide", "match", left, right, "--project", project)
            runs.append(_timed("decision", project, None, "run"))
        yield _median(runs)
    for folder in (project, scratch / "changes"):
        shutil.rmtree(folder)


def _timed(case: str, folder: Path, truth: Path | None, *command: object) -> Result:
    before = _stored_bytes(folder)
    usage = run_module("mdm_platform", *command, "--project", folder)
    project = load_project(folder)
    snapshot, entity = Store.open(project).snapshots.get(), project.entity_name(None)
    result = Result(CASES[case], usage, None, snapshot.manifest.summaries[entity], _stored_bytes(folder) - before)
    if truth is None:
        return result
    crosswalk = (
        f"select source, source_id, entity_id from ({visible_rows(layers_of(snapshot.table(entity, 'crosswalk')))})"
    )
    [(ids,)] = duckdb.connect().execute(f"select sum(md5_number_lower(row::varchar)) from ({crosswalk}) row").fetchall()
    return replace(result, f1=pairwise_f1(crosswalk, truth), ids=ids)


def _stored_bytes(folder: Path) -> int:
    """All of the state. A file that snapshots share counts once, as it does on the disk."""
    statuses = (file.stat() for file in (folder / ".mdm").rglob("*") if file.is_file())
    return sum({status.st_ino: status.st_size for status in statuses}.values())


def _median(runs: Sequence[Result]) -> Result:
    return sorted(runs, key=lambda run: run.usage.seconds)[len(runs) // 2]


def _add_setting(case: str, file: Path) -> None:
    settings = YAML().load(file)
    if case == "large":
        settings["limits"] = {"memory": _LARGE_MEMORY}
    elif case == "spark":
        settings |= {"engine": "spark", "spark": {"conf": logging_shuffles(file.parent)}}
    else:
        next(iter(settings["entities"].values()))["matching"] = {"always_link": ["email", "phone"]}
    YAML().dump(settings, file)


def measure(cases: list[str], records: int, rounds: int, scratch: Path, peers: Sequence[Path] = ()) -> None:
    splink, *medians = _medians(records, rounds, scratch, [_PLAIN_SPLINK, *peers], change="change" in cases)
    results = medians[len(peers) :]
    first = results[0]
    print("| Work | Seconds | Times Splink | Times the first run | Peak GB | F1 |\n|---|---|---|---|---|---|")
    for result in (splink, *medians):
        _show(result, splink, first)
    for result in _further(cases, records, rounds, scratch):
        results.append(result)
        _show(result, splink, first)
    _show_stages(results)
    if "spark" in cases:
        same = "the same IDs as" if results[-1].ids == first.ids else "other IDs than"
        print(f"\nSpark shuffled {shuffled_bytes(scratch / 'project') / 1e9:.2f} GB, and gave {same} DuckDB.")


def _further(cases: list[str], records: int, rounds: int, scratch: Path) -> Iterator[Result]:
    if small_runs := [case for case in cases if case in _OF_FEEDS]:
        yield from run_feeds(small_runs, records, rounds, scratch)
    if "large" in cases:
        yield from run_feeds(["large"], 10 * records, rounds, scratch)
    for case in (case for case in CASES if case in cases and case not in ("first", "change", "large", *_OF_FEEDS)):
        skew: Skew = case if case in ("value", "identical", "chain") else "none"  # type: ignore[assignment]
        size = {"small": 1000, "tenth": records // 10}.get(case, records)
        generate(scratch / "data", size, skew=skew, kind=_KINDS.get(case, "person"))
        shutil.rmtree(scratch / "project")
        yield run_mdm(case, scratch / "data", scratch / "project")


def _medians(records: int, rounds: int, scratch: Path, peers: Sequence[Path], *, change: bool) -> list[Result]:
    """The peers, a first run and perhaps a run after a change. They take turns, so that a slow spell hits them all."""
    data, changed, project = scratch / "data", scratch / "changed", scratch / "project"
    generate(data, records)
    if change:
        generate(changed, records, change=0.01)
    turns = []
    for _ in range(rounds):
        shutil.rmtree(project, ignore_errors=True)
        turn = [*(run_peer(script, data) for script in peers), run_mdm("first", data, project)]
        turns.append([*turn, run_mdm("change", changed, project)] if change else turn)
        print("Seconds in this round:", *(f"{result.usage.seconds:.1f}" for result in turns[-1]), flush=True)
    return list(map(_median, zip(*turns, strict=True)))


def _show(result: Result, splink: Result, first: Result) -> None:
    seconds = result.usage.seconds
    ratios = " | ".join(f"{seconds / other.usage.seconds:.2f}" for other in (splink, first))
    f1 = "" if result.f1 is None else f"{result.f1:.3f}"
    print(f"| {result.name} | {seconds:.1f} | {ratios} | {result.usage.gigabytes:.2f} | {f1} |", flush=True)


def _show_stages(results: list[Result]) -> None:
    stages = list(results[0].stages)
    print(f"\n| Seconds | {' | '.join(stages)} | the rest | pairs | MB added |\n{'|---' * (len(stages) + 4)}|")
    for result in results:
        seconds = [result.stages[stage]["seconds"] for stage in stages]
        figures = " | ".join(f"{figure:.1f}" for figure in (*seconds, result.usage.seconds - sum(seconds)))
        pairs = result.stages["linkage"]["candidate_pairs"]
        print(f"| {result.name} | {figures} | {pairs:,} | {result.added_bytes / 1e6:,.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", metavar="CASE", nargs="*", help=f"of {', '.join(CASES)}; default: the quick ones")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="of Splink, the first run, and the runs after a change")
    parser.add_argument("--peer", type=Path, action="append", default=[], help="another script like plain_splink.py")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        cases = options.cases or [case for case in CASES if case not in _SLOW]
        measure(cases, options.records, options.rounds, Path(scratch), options.peer)


if __name__ == "__main__":
    main()
