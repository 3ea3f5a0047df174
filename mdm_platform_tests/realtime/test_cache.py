"""The index's files, through runs, erasures and upgrades."""

import json

import pyarrow.parquet as pq
import pytest

from mdm_platform.errors import InputError, MdmError
from mdm_platform.realtime import building
from mdm_platform.store import checksums
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.indexed import Indexed, found
from mdm_platform_tests.support.living import SETTINGS, files_holding, people, person


@pytest.fixture
def club(tmp_path):
    club = Indexed(tmp_path / "club", SETTINGS.split("facts:")[0])
    club.run(crm=people(20))
    return club


def erase(club, record):
    assert mdm("erase", record, "--yes", "--project", club.folder).code == 0


def test_an_index_is_built_once_and_outlives_its_files(club, monkeypatch):
    old, before = club.open(), club.ids()
    with monkeypatch.context() as patched:
        patched.delattr(building, "build_index")
        club.open()

    club.run(crm=[*people(18), person(18, email=person(0)["email"])], accept=True)
    new = club.open()

    assert [path.parts[-3] for path in club.store.cache.glob("*/live/contact")] == ["2"]
    assert found(old.match("crm", person(19))) == ["crm:19"]
    assert (new.successors(before["crm:18"]), new.successors(before["crm:19"])) == ([before["crm:0"]], [])


def test_an_erased_record_leaves_the_index_and_cannot_be_submitted(club):
    club.open()
    assert files_holding(club.store.cache, [person(3)["email"]])

    erase(club, "crm:3")
    index = club.open()

    assert index.match("crm", person(3)) == index.search(person(3)["name"]) == []
    assert not files_holding(club.store.root, [person(3)["email"]])
    with pytest.raises(InputError, match="erased"):
        index.submit("crm", person(3), "app")


def test_an_index_that_an_erasure_overtook_is_not_kept(club, monkeypatch):
    build = building.build_index
    monkeypatch.setattr(building, "build_index", lambda *arguments: (build(*arguments), erase(club, "crm:3")))

    club.open()

    assert not files_holding(club.store.root, [person(3)["email"]])


def test_tables_may_come_in_several_parts_and_any_order(club):
    folder = club.store.snapshots.get().folder
    for part in list(folder.glob("contact/*/*.parquet")):
        table = pq.read_table(part)
        part.unlink()
        for number, rows in enumerate([table.slice(7), table.slice(0, 0), table.slice(0, 7)]):
            pq.write_table(rows, part.with_name(f"part-{number:05}.snappy.parquet"))
    checksums.write_to_disk(folder, checksums.survey(folder))

    index = club.open()

    assert {f"crm:{row['id']}": index.match("crm", row)[0].entity_id for row in people(20)} == club.ids()


def test_a_model_from_another_release_stops_matching_but_not_lookups(club):
    file = club.store.models.latest("contact") / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"fingerprint": "older"}))
    checksums.write_to_disk(file.parent, checksums.survey(file.parent))

    index = club.open()

    assert index.record("crm", "1")["entity_id"] == club.ids()["crm:1"]
    with pytest.raises(MdmError, match="mdm run"):
        index.match("crm", person(1))
