import shutil
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg
import pytest

from mdm_platform import build_definitions
from mdm_platform_tests.support.landed import land
from mdm_platform_tests.support.living import SETTINGS, Living, people

REPOSITORY = Path(__file__).parents[2]
GRAPH = Path(__file__).with_name("asset_graph.txt")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "project"
    return build_definitions(shutil.copytree(REPOSITORY / "seeds", folder, ignore=shutil.ignore_patterns(".*")))


def describe(definitions):
    graph = definitions.resolve_asset_graph()
    for key in sorted(graph.get_all_asset_keys(), key=dg.AssetKey.to_user_string):
        node = graph.get(key)
        parents = ", ".join(sorted(parent.to_user_string() for parent in node.parent_keys))
        yield f"{key.to_user_string()} [{node.group_name}]" + (f" <- {parents}" if parents else "")
        yield from sorted(f"    {check.name}" for check in node.check_keys)


def dimensions(definitions):
    partitions = definitions.resolve_assets_def("loads").partitions_def
    return {part.name: part.partitions_def.get_partition_keys() for part in partitions.partitions_defs}


def test_the_asset_graph_is_as_recorded(sample):
    assert list(describe(sample)) == GRAPH.read_text().splitlines()


def test_every_asset_is_described(sample):
    assert all(spec.description for spec in sample.resolve_all_asset_specs())


def test_loads_are_partitioned_by_the_days_with_data_and_by_source(sample):
    assert dimensions(sample)["date"] == ["2025-03-03", "2025-03-04", "2025-03-05"]
    assert {"crm", "erp", "orders"} < set(dimensions(sample)["source"])


def test_a_new_project_has_a_partition_for_today_whatever_its_sources_are_called(tmp_path):
    Living(tmp_path, SETTINGS.replace("shop:", '"shop | [2024], v2":'))
    before = str(datetime.now(UTC).date())
    definitions = build_definitions(tmp_path)
    dg.Definitions.validate_loadable(definitions)
    assert dimensions(definitions)["date"][0] >= before
    assert len(dimensions(definitions)["source"]) == 4


def test_the_definitions_join_a_users_own(sample):
    @dg.asset(deps=["snapshot"])
    def report():
        pass

    merged = dg.Definitions.merge(sample, dg.Definitions(assets=[report], executor=dg.multiprocess_executor))
    dg.Definitions.validate_loadable(merged)
    assert merged.resolve_asset_graph().get(dg.AssetKey("snapshot")).child_keys >= {report.key}


def test_every_stage_is_a_step_of_its_own_with_a_code_version(sample):
    stages = [asset for asset in sample.assets if getattr(asset, "check_keys", None) or "model" in asset.key.path]
    assert len({asset.op.name for asset in stages}) == len(stages) > 16
    assert all(spec.code_version for asset in stages for spec in asset.specs)


def test_loading_definitions_writes_nothing(living):
    def contents():
        return {path: path.stat().st_mtime_ns for path in living.folder.rglob("*")}

    land(living, "2024-01-01", people(2))
    living.load("crm", people(1), day=3)
    before = contents()
    assert dimensions(build_definitions(living.folder))["date"] == ["2024-01-01", "2024-01-02", "2024-01-03"]
    assert contents() == before
    shutil.rmtree(living.store.root)
    dg.Definitions.validate_loadable(build_definitions(living.folder))
    assert not living.store.root.exists()


def test_components_put_two_projects_in_one_code_location(tmp_path, monkeypatch):
    package = tmp_path / "two_masters"
    for name in ("east", "west"):
        folder = Living(package / "defs" / name / "master").folder.parent
        attributes = f"attributes: {{project: master, key_prefix: {name}}}"
        (folder / "defs.yaml").write_text(f"type: mdm_platform.MdmComponent\n{attributes}\n")
    (package / "__init__.py").touch()
    (tmp_path / "pyproject.toml").write_text(
        '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "two_masters"\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    definitions = dg.load_from_defs_folder(path_within_project=package)
    dg.Definitions.validate_loadable(definitions)
    assert {key.path[0] for key in definitions.resolve_asset_graph().get_all_asset_keys()} == {"east", "west"}
    assert {job.name for job in definitions.jobs} == {"east_update_master", "west_update_master"}
    assert {sensor.name for sensor in definitions.sensors} == {"east_landed_files", "west_landed_files"}


def test_dagster_dev_in_the_repository_sends_no_telemetry(tmp_path):
    from dagster._core.instance.ref import InstanceRef

    with dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(tmp_path), config_dir=str(REPOSITORY))) as instance:
        assert not instance.telemetry_enabled
