"""Measures accuracy on labelled sets, through the command line as a user would run it.

    python -m benchmarks.accuracy FOLDER [--infer] [--labels 200] [--without RULE] [--part working]

FOLDER is one set, or holds a set in each sub-folder. docs/accuracy.md describes a set's files. The truth is used
only to answer the questions that `mdm review` asks, and to score the result.
"""

import argparse
import csv
import io
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_ANSWERS_PER_ROUND = 40
_PAIR = ("left_source", "left_id", "right_source", "right_id")


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class _Project:
    folder: Path
    without: Sequence[str]

    def mdm(self, *arguments: object) -> str:
        module = ["benchmarks.without", ";".join(self.without)] if self.without else ["mdm_platform"]
        command = [sys.executable, "-m", *module, *map(str, arguments), "--project", str(self.folder)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            sys.exit(f"{done.stderr}\nmdm {arguments[0]} exited with {done.returncode}.")
        return done.stdout

    def entities(self) -> dict[tuple[str, str], str]:
        return {(row["source"], row["source_id"]): row["entity_id"] for row in _rows(self.mdm("export", "crosswalk"))}


def measure(folder: Path, *, infer: bool = False, labels: int = 0, without: Sequence[str] = ()) -> Score:
    """Resolve one set in a new project, and score it as its about.json says."""
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        project = _Project(Path(scratch) / "project", without)
        project.mdm("resolve", *(folder / f"{source}.csv" for source in about["sources"]), *_options(about, infer))
        for asked in range(0, labels, _ANSWERS_PER_ROUND):
            _teach(project, folder / "truth.csv", min(_ANSWERS_PER_ROUND, labels - asked))
        return _score(project, folder, about.get("score"))


def _score(project: _Project, folder: Path, method: str | None) -> Score:
    if method == "distinct":
        sizes = Counter(project.entities().values())
        alone = sum(size == 1 for size in sizes.values()) / sizes.total()
        return Score(alone, 1, alone)
    if method == "pairs":
        entities = project.entities()
        outcomes = Counter(
            (
                entities[row["left_source"], row["left_id"]] == entities[row["right_source"], row["right_id"]],
                row["same"],
            )
            for row in _rows((folder / "pairs.csv").read_text(encoding="utf-8"))
        )
        right, false, missed = outcomes[True, "1"], outcomes[True, "0"], outcomes[False, "1"]
        return Score(right / (right + false or 1), right / (right + missed), 2 * right / (2 * right + false + missed))
    scope = ["--across-sources"] if method == "across_sources" else []
    found = json.loads(project.mdm("evaluate", folder / "truth.csv", "--json", *scope))
    return Score(*(found[f"pairwise_{name}"] or 0 for name in ("precision", "recall", "f1")))


def _options(about: dict[str, Any], infer: bool) -> list[str]:
    options = ["--key=id", *(f"--unique={source}" for source in about.get("unique", []))]
    if "region" in about:
        options.append(f"--region={about['region']}")
    if not infer:
        options += [f"--kind={about['kind']}", *(f"--field={name}={kind}" for name, kind in about["columns"].items())]
    return options


def _teach(project: _Project, truth: Path, count: int) -> None:
    """One round of a steward's work, with the truth in the steward's place."""
    entities = {(row["source"], row["id"]): row["entity"] for row in _rows(truth.read_text(encoding="utf-8"))}
    answers = project.folder.parent / "answers.csv"
    with answers.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*_PAIR, "decision"])
        for question in _rows(project.mdm("review", "--next", count)):
            left, right = (entities.get((question[f"{s}_source"], question[f"{s}_id"])) for s in ("left", "right"))
            if left and right:
                writer.writerow([*(question[column] for column in _PAIR), "match" if left == right else "no-match"])
    project.mdm("decide", "--file", answers)
    project.mdm("train")
    project.mdm("run", "--accept")


def _rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text, newline="")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    parser.add_argument("--infer", action="store_true", help="give neither the kind nor the columns' types")
    parser.add_argument("--labels", type=int, default=0, metavar="N", help="first answer this many questions")
    parser.add_argument(
        "--without", action="append", default=[], metavar="TABLE/ENTRY", help="also show what this rule is worth"
    )
    parser.add_argument("--part", choices=["working", "aside"], help="every third set is aside, and the rest working")
    options = parser.parse_args()
    sets = [truth.parent for folder in options.folders for truth in sorted(folder.glob("**/truth.csv"))]
    if options.part:
        sets = [folder for place, folder in enumerate(sets) if (place % 3 == 2) == (options.part == "aside")]
    if not sets:
        parser.error("found no folder with a truth.csv")
    headings = ["Set", "Precision", "Recall", "F1", "Seconds", *(f"Worth of {rule}" for rule in options.without)]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for folder in sets:
        started = time.monotonic()
        found = measure(folder, infer=options.infer, labels=options.labels)
        cells = [
            f"{found.precision:.3f}",
            f"{found.recall:.3f}",
            f"{found.f1:.4f}",
            f"{time.monotonic() - started:.0f}",
        ]
        for rule in options.without:
            lacking = measure(folder, infer=options.infer, labels=options.labels, without=[rule])
            cells.append(f"{found.f1 - lacking.f1:+.4f}")
        print(f"| {folder.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
