"""Destinations are sent the same changes whether or not the tables are stored in layers."""

from dataclasses import replace

import duckdb

from mdm_platform.connectors.destinations import refresh_destinations
from mdm_platform.connectors.differences import find_changes
from mdm_platform.connectors.editions import Edition
from mdm_platform.engines import DuckDBEngine
from mdm_platform_tests.support.twins import ENTITY, PLAIN, Twins


def sent(engine, table, base):
    changes = find_changes(engine, table, base)
    return [sorted(engine.rows(query), key=repr) for query in (changes.keys_query, changes.rows_query)]


def test_layers_lead_to_the_changes_that_comparing_every_row_finds(tmp_path):
    twins = Twins(tmp_path, "person", PLAIN, 7)
    project, editions = twins.projects[0], []
    for count in (12, 2, 2):
        twins.change("feed", count)
        editions.append(Edition.current(project.run(accept=True).store).tables())
    assert twins.layer_counts()["golden"] > 1
    with DuckDBEngine() as engine:
        for base in editions:
            for name, table in editions[-1].items():
                assert sent(engine, table, base[name]) == sent(engine, replace(table, folder=None), base[name]), name
        assert all(sent(engine, editions[-1][f"{ENTITY}_golden"], editions[0][f"{ENTITY}_golden"]))

    refresh_destinations(project.project, project.store)
    with duckdb.connect(project.store.root / "master.duckdb", read_only=True) as master:
        published = master.execute(f"select entity_id, f0 from {ENTITY}_golden order by entity_id").fetchall()
    assert published == sorted((row["entity_id"], row["f0"]) for row in project.stored(ENTITY, "golden"))
