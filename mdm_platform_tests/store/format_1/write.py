"""Writes project.tar.xz: a small project and its backup in state format 1, with what that release exported from it.

Run it with the first release on the path, for example:

    git worktree add /tmp/first 80946fb
    PYTHONPATH=/tmp/first python mdm_platform_tests/store/format_1/write.py
"""

import json
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

from mdm_platform.errors import RunHeldError
from mdm_platform.store.database import FORMAT_VERSION
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SCORED, Living, people, person

SETTINGS = SCORED.replace("crm: {", "crm: {path: landing, ")


def live(folder):
    living = Living(folder, SETTINGS)
    (folder / "landing").mkdir()

    def land(day, rows):
        living.write("crm", rows).rename(folder / "landing" / f"2024-01-0{day}.csv")

    def command(*words):
        result = mdm(*words, "--project", folder)
        assert result.code == 0, result.err
        return result.out

    land(1, [*people(8), person(3, "twin")])
    orders = [{"order": number, "customer": number} for number in (0, 1)]
    living.run(shop=[person(1, "s1")], list=[person(0), person(2)], orders=orders)
    command("decide", "no-match", "crm:3", "crm:twin")
    command("decide", "override", "crm:2", "city", "Elko")
    living.run()
    command("erase", "crm:0", "--yes")
    living.store.submissions.add("shop", "s20", person(20, "s20") | {"gone": None}, "app")
    command("decide", "match", "crm:4", "crm:5")
    living.load("crm", people(1, 3), day=9)
    with suppress(RunHeldError):
        living.run()
    living.store.submissions.add("shop", "s21", person(21, "s21") | {"gone": None}, "app")
    command("backup", folder.parent / "backup")
    tables = ("golden", "crosswalk", "golden_history", "id_events", "changes", "orders")
    return {f"{table} {n}": command("export", table, "--snapshot", n) for table in tables for n in (1, 2, 3)}


if __name__ == "__main__":
    assert FORMAT_VERSION == 1, "This needs the first release."
    with tempfile.TemporaryDirectory() as work:
        root = Path(work)
        (root / "exports.json").write_text(json.dumps(live(root / "project"), indent=1))
        shutil.rmtree(root / "project/.mdm/scratch")
        (root / "project/.mdm/master.duckdb").unlink()
        with tarfile.open(Path(__file__).with_name("project.tar.xz"), "w:xz") as archive:
            for name in ("project", "backup", "exports.json"):
                archive.add(root / name, name)
