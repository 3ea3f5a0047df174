"""A run that follows a change gives what a full run gives."""

from itertools import pairwise

import pytest

from mdm_platform.store.verification import find_damage
from mdm_platform_tests.support.comparing import differences
from mdm_platform_tests.support.living import files_holding
from mdm_platform_tests.support.twins import ENTITY, PLAIN, TANGLED, Twins


@pytest.mark.parametrize(
    ("kind", "style", "seed"),
    [("person", PLAIN, 1), ("person", TANGLED, 2), ("organization", PLAIN, 3), ("product", PLAIN, 4)],
)
def test_every_table_equals_that_of_a_full_run_after_each_change(tmp_path, kind, style, seed):
    twins, layers = Twins(tmp_path, kind, style, seed), []
    for step in range(7):
        if step % 3 != 2:
            twins.change(twins.rng.choice(["feed", "feed", "extract", "list"]), twins.rng.choice([2, 10, 30]))
        if step % 3:
            twins.decide()
            twins.decide()
        twins.run()
        assert twins.followed_the_change()
        layers.append(twins.layer_counts())
    assert max(counts["standardized"] for counts in layers) > 1, "The records never had layers."
    assert any(now[table] < before[table] for before, now in pairwise(layers) for table in now), "None were merged."


def test_erasure_reaches_hidden_rows_and_leaves_files_shared_whatever_was_pruned(tmp_path):
    twins = Twins(tmp_path, "person", PLAIN, 5)
    row = dict.fromkeys(twins.rows["feed"]["k0"], "") | {"id": "own", "created": "2023-12-30"}
    versions = [
        row | {"First Name": "Ysolde", "Last Name": "Quenneville", "Email": f"ysolde@{host}.example"}
        for host in ("larkspur", "marigold", "nettle", "oleander")
    ]
    versions.append(versions[-1] | {"id": "other"})
    for version in versions:
        twins.send("feed", [version])
        twins.change("extract", 25 if version is versions[0] else 1)
        twins.run()
        if version is versions[0]:
            # This puts her in the base files, where later snapshots hide her.
            for project in twins.projects:
                project.run(full=True)
    following, full = twins.projects
    for project in twins.projects:
        project.store.prune([1, 2, 3])
        project.succeed("erase", "feed:own", "--yes")
    assert files_holding(following.store.root, ["ysolde", "quenneville", "larkspur", "marigold"]) == {}
    assert find_damage(following.store) == {}
    kept = following.store.snapshots.all()
    for snapshot in kept:
        assert differences(following, full, ENTITY, snapshot.number) == {}
    bases = {(snapshot.table(ENTITY, "standardized") / "part-0.parquet").stat().st_ino for snapshot in kept}
    assert len(bases) == 1
    for _ in range(2):
        twins.change("feed", 5)
        twins.run()
    assert twins.followed_the_change()
