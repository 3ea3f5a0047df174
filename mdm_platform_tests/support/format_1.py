"""A project that the first release wrote. `store/format_1/write.py` tells its story."""

import csv
import io
import json
import tarfile
from pathlib import Path

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import Living


def unpack(folder):
    """Leaves `project`, `backup` and `exports.json` there."""
    with tarfile.open(Path(__file__).parents[1] / "store/format_1/project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "project"


def open_whole(project, unpacked):
    """Asserts that every snapshot, decision, submission, erasure and the hold are there."""
    for subject, then in json.loads((unpacked / "exports.json").read_text()).items():
        table, snapshot = subject.split()
        now = mdm("export", table, "--snapshot", snapshot, "--project", project).out
        assert list(csv.reader(io.StringIO(now))) == list(csv.reader(io.StringIO(then))), subject
    living = Living(project, (project / "mdm.yaml").read_text())
    store = living.store
    assert [row.kind for row in store.decisions.all()] == ["no-match", "override", "match"]
    assert [row.source_id for row in store.submissions.all()] == ["s20", "s21"]
    assert (len(store.erasures.all()), store.held.get().loads) == (1, [5, 6])
    assert mdm("verify", "--project", project).code == 0
    return living
