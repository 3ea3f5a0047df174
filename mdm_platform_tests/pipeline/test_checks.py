"""Each stage's checks stop publication. The stage runs for real, and its table is then damaged."""

from dataclasses import replace

import pytest

from mdm_platform.errors import CheckFailedError
from mdm_platform.pipeline import steps
from mdm_platform.pipeline.steps import project_steps
from mdm_platform.stages import relations
from mdm_platform.stages.staging.numbering import GAP
from mdm_platform.store import files
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

PAIR = "select cast({} as bigint) as left_rid, cast({} as bigint) as right_rid"
ENDED = "valid_from as valid_to"

# The stage, the check that must fail, the table to damage, and what it becomes.
DAMAGE = [
    ("staging", "keys_unique", "records", "select * replace ('1' as source_id) from records"),
    ("staging", "keys_present", "records", "select * replace (nullif(source_id, '1') as source_id) from records"),
    ("staging", "rows_conserved", "records", f"from records where _rid > {GAP}"),
    ("standardization", "rows_conserved", "standardized", f"from standardized where _rid > {GAP}"),
    ("model", "weights_finite", "model_levels", "select 0.9 as m, 0.0 as u"),
    ("linkage", "keys_unique", "pairs", f"{PAIR.format(1, 2)} union all {PAIR.format(2, 1)}"),
    ("linkage", "pairs_name_two_records", "pairs", PAIR.format(1, 99)),
    ("linkage", "probabilities_in_range", "scored", "select cast('nan' as double) as probability"),
    ("clustering", "one_cluster_for_each_record", "clusters", f"from clusters union all select {GAP}, 2, 2"),
    ("clustering", "no_runaway_cluster", "cluster_health", "select 1 as cluster, 3 as size, 0.67 as disagreement"),
    ("identity", "one_id_for_each_record", "crosswalk", f"from crosswalk where _rid > {GAP}"),
    ("identity", "one_id_for_each_cluster", "crosswalk", "select * replace ('same' as entity_id) from crosswalk"),
    ("survivorship", "one_row_for_each_id", "golden", "select * replace ('stray' as entity_id) from golden"),
    ("survivorship", "rows_conserved", "golden", "select * replace (source_ids[:1] as source_ids) from golden"),
    ("survivorship", "one_clean_row_for_each_id", "golden_clean", "from golden_clean limit 1"),
    ("history", "one_current_row_for_each_id", "golden_history", "from golden_history limit 1"),
    ("history", "periods_run_forward", "golden_history", f"select * replace ({ENDED}) from golden_history"),
]  # fmt: skip


@pytest.fixture(scope="module")
def living(tmp_path_factory):
    """One good snapshot, and a load that waits. No test here may publish it."""
    living = Living(tmp_path_factory.mktemp("checks"))
    living.run(crm=people(4), orders=[{"order": "1", "customer": "1"}])
    living.load("shop", [person(1, "s1"), person(2, "s2")])
    return living


def damage(monkeypatch, name, table, sql, *, is_local):
    """A local check sees the engine's table, and any other the stored one."""

    def damaged(stage):
        def run_then_damage(context):
            summary = stage.run(context)
            if context.increment and not is_local and context.folder(table).exists():
                context.engine.read(table, context.folder(table))
            context.engine.create(table, sql)
            files.remove(context.folder(table))
            return summary

        return replace(stage, run=run_then_damage) if stage.name == name else stage

    monkeypatch.setattr(steps, "STAGES", tuple(map(damaged, steps.STAGES)))


def assert_stopped(living, message, *, full=False):
    with pytest.raises(CheckFailedError, match=message):
        living.run(full=full)
    assert living.store.snapshots.current().number == 1
    assert len(living.ids()) == 4


@pytest.mark.parametrize("full", [False, True], ids=["following", "full"])
@pytest.mark.parametrize(("stage", "check", "table", "sql"), DAMAGE, ids=[f"{row[0]}-{row[1]}" for row in DAMAGE])
def test_a_broken_invariant_stops_publication(living, monkeypatch, stage, check, table, sql, full):
    [step] = [step for step in project_steps(living.project) if step.stage.name == stage]
    living.store.drafts.discard()
    damage(monkeypatch, stage, table, sql, is_local=next(each.is_local for each in step.checks if each.name == check))
    assert_stopped(living, f"(?s)after {stage}.*{check} failed", full=full)


def test_every_error_level_check_is_shown_to_fail(living):
    suites = {step.stage.name: step.checks for step in project_steps(living.project) if not step.is_facts}
    errors = {(stage, check.name) for stage, suite in suites.items() for check in suite if check.severity == "error"}
    assert errors == {row[:2] for row in DAMAGE}


def test_facts_that_lose_a_row_stop_publication(living, monkeypatch):
    def lose_rows(engine, *arguments, rekey=relations.rekey_facts):
        summary = rekey(engine, *arguments)
        engine.create("rekeyed", "from rekeyed limit 0")
        return summary

    living.store.drafts.discard()
    monkeypatch.setattr(relations, "rekey_facts", lose_rows)
    assert_stopped(living, "(?s)after orders.*rows_conserved failed.* by 1")


def with_expectation(expectation):
    return SETTINGS.replace("    sources:", f"    quality: {{expectations: [{expectation}]}}\n    sources:")


def test_a_users_expectation_stops_bad_data_until_a_good_extract_comes(tmp_path):
    living = Living(tmp_path, with_expectation("{expect: column_values_to_not_be_null, column: city, table: records}"))
    living.run(crm=people(4))
    living.load("crm", [*people(4), person(4, city="")])
    assert_stopped(living, "city_values_to_not_be_null failed")
    assert living.run(crm=people(5)).snapshot.number == 2


def test_a_low_valid_share_is_published_with_a_warning(tmp_path):
    outcome = Living(tmp_path).run(crm=[person(1), person(2, email="quimby at nowhere")])
    [warning] = [check for check in outcome.snapshot.manifest.checks if check["status"] != "passed"]
    assert (warning["name"], warning["severity"], warning["observed"]) == ("email_valid_share", "warning", 0.5)
    assert "quimby" not in outcome.snapshot.manifest.model_dump_json()
