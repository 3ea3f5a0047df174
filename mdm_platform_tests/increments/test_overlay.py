"""A live index that follows a change answers as one that is built anew."""

import random
from datetime import datetime

from mdm_platform.realtime import Index
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.building import build_index
from mdm_platform.realtime.overlay import OVERLAY
from mdm_platform_tests.support.living import person
from mdm_platform_tests.support.projects import ProjectFolder
from mdm_platform_tests.support.twins import ENTITY, TANGLED, Twins


def has_overlay(store):
    return any(store.cache.glob(f"*/live/*/*/{OVERLAY}"))


def answers(index, rows, ids):
    typed = [text for row in rows[:40] for text in (row["Last Name"], f"{row['First Name']}x", row["Phone"], row["id"])]
    by_id = [index.golden_clean, index.records, index.lineage, index.successors, index.duplicates]
    return {
        "sizes": index.sizes,
        "matches": index.match_many("feed", rows),
        "records": [index.record("feed", row["id"]) for row in rows],
        "found": [index.find(text) for text in [*typed, *(each[:8] for each in ids[:20])]],
        "golden": index.golden(ids),
        **{ask.__name__: list(map(ask, ids)) for ask in by_id},
    }


def test_an_overlay_gives_the_answers_of_a_new_index(tmp_path, monkeypatch):
    monkeypatch.setattr("mdm_platform.realtime.building._MOST_OVERLAID", 1)
    twins = Twins(tmp_path, "person", TANGLED, 6)
    project, overlaid, earlier_rows = twins.projects[0], [], []
    for step in range(5):
        store = project.store
        index = Index.open(store, snapshot := store.snapshots.get(), ENTITY)
        overlaid.append(has_overlay(store))
        build_index(basis := Basis.of(store, snapshot, ENTITY), tmp_path / f"anew {step}", tmp_path / "scratch")
        rows = [row for row in twins.rows["feed"].values() if row not in earlier_rows][:40]
        rows += random.Random(step).sample(earlier_rows := list(twins.rows["feed"].values()), 40)
        ids = [row["entity_id"] for row in project.stored(ENTITY, "id_registry")]
        assert answers(index, rows, ids) == answers(Index(store, basis, tmp_path / f"anew {step}"), rows, ids)
        twins.change("feed", 8)
        twins.decide()
        if step == 3:
            project.run(accept=True)
            project.succeed("rollback", snapshot.number - 1)
        else:
            project.run(accept=True)
    assert overlaid == [False, True, True, True, False]


def test_people_are_found_by_the_new_name_of_their_company(tmp_path):
    fields = {"name": "person_name", "email": "email"}
    contact = {"key": "id", "columns": {field: field for field in fields}, "references": {"firm": "firms"}}
    entities = {
        "firm": {
            "kind": "organization",
            "fields": {"name": "organization_name"},
            "sources": {"firms": {"key": "id", "columns": {"name": "name"}}},
        },
        "contact": {"kind": "person", "fields": fields, "sources": {"crm": contact}},
    }
    project = ProjectFolder(tmp_path).write_settings({"region": "US", "entities": entities})

    def publish(day, **sources):
        for source, rows in sources.items():
            project.load_as_of(source, project.write(source, rows), datetime(2024, 1, day))
        return Index.open(project.run().store, project.store.snapshots.get(), "contact")

    firms = [{"id": "a", "name": "Juniper Freight"}, {"id": "b", "name": "Meadow Bakery"}]
    index = publish(1, firms=firms, crm=[person(number, firm="a" if number < 2 else "b") for number in range(40)])
    staff = index.search("juniper")
    index = publish(2, firms=[{"id": "a", "name": "Larkspur Freight"}])
    assert has_overlay(project.store)
    assert (len(staff), index.search("larkspur"), index.search("juniper")) == (2, staff, [])
