"""Measures accuracy on labelled sets, through the command line as a user would run it.

    python -m benchmarks.accuracy FOLDER [--infer] [--labels 200]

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
from pathlib import Path
from typing import Any

_ANSWERS_PER_ROUND = 40
_PAIR = ("left_source", "left_id", "right_source", "right_id")
_MEASURES = {
    "pairwise_precision": "Precision",
    "pairwise_recall": "Recall",
    "pairwise_f1": "F1",
    "b_cubed_f1": "B-cubed F1",
}


def measure(folder: Path, *, infer: bool = False, labels: int = 0) -> dict[str, Any]:
    """Resolve one set in a new project, and return what `mdm evaluate` finds."""
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch) / "project"
        _mdm(project, "resolve", *(folder / f"{source}.csv" for source in about["sources"]), *_options(about, infer))
        for asked in range(0, labels, _ANSWERS_PER_ROUND):
            _teach(project, folder / "truth.csv", min(_ANSWERS_PER_ROUND, labels - asked))
        scope = ["--across-sources"] if about.get("score") == "across_sources" else []
        return dict(json.loads(_mdm(project, "evaluate", folder / "truth.csv", "--json", *scope)))


def _options(about: dict[str, Any], infer: bool) -> list[str]:
    options = ["--key=id", *(f"--unique={source}" for source in about.get("unique", []))]
    if "region" in about:
        options.append(f"--region={about['region']}")
    if not infer:
        options += [f"--kind={about['kind']}", *(f"--field={name}={kind}" for name, kind in about["columns"].items())]
    return options


def _teach(project: Path, truth: Path, count: int) -> None:
    """One round of a steward's work, with the truth in the steward's place."""
    entities = {(row["source"], row["id"]): row["entity"] for row in _rows(truth.read_text(encoding="utf-8"))}
    answers = project.parent / "answers.csv"
    with answers.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*_PAIR, "decision"])
        for question in _rows(_mdm(project, "review", "--next", count)):
            left, right = (entities.get((question[f"{s}_source"], question[f"{s}_id"])) for s in ("left", "right"))
            if left and right:
                writer.writerow([*(question[column] for column in _PAIR), "match" if left == right else "no-match"])
    _mdm(project, "decide", "--file", answers)
    _mdm(project, "train")
    _mdm(project, "run", "--accept")


def _rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text, newline="")))


def _mdm(project: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "mdm_platform", *map(str, arguments), "--project", str(project)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\nmdm {arguments[0]} exited with {done.returncode}.")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    parser.add_argument("--infer", action="store_true", help="give neither the kind nor the columns' types")
    parser.add_argument("--labels", type=int, default=0, metavar="N", help="first answer this many questions")
    options = parser.parse_args()
    sets = [truth.parent for folder in options.folders for truth in sorted(folder.glob("**/truth.csv"))]
    if not sets:
        parser.error("found no folder with a truth.csv")
    headings = ["Set", "Records", *_MEASURES.values(), "Seconds"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for folder in sets:
        started = time.monotonic()
        found = measure(folder, infer=options.infer, labels=options.labels)
        figures = " | ".join("" if found[name] is None else f"{found[name]:.4f}" for name in _MEASURES)
        seconds = time.monotonic() - started
        print(f"| {folder.name} | {found['labelled_records']:,} | {figures} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
