"""An asset, with its checks, for each stage of each entity type and for each fact table. None of them publishes."""

from collections.abc import Iterator
from contextlib import ExitStack

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.errors import MdmError
from mdm_platform.orchestration import events
from mdm_platform.orchestration.keys import WRITER_POOL, Names
from mdm_platform.orchestration.loads import report_loads
from mdm_platform.orchestration.session import Session, explained, log_sent_to, session_of, started_by
from mdm_platform.orchestration.sources import users_assets
from mdm_platform.pipeline.intake import feed_names, load_new
from mdm_platform.pipeline.recording import RecordedRun, problem_of
from mdm_platform.pipeline.run import Run
from mdm_platform.pipeline.standalone_checks import check_alone
from mdm_platform.pipeline.starting import has_unpublished_loads
from mdm_platform.pipeline.steps import Step, start_validator
from mdm_platform.stages.staging.landing import gathering_failures


def stage_asset(project: Project, names: Names, step: Step, position: int) -> dg.AssetsDefinition:
    """`position` is the step's place in the order of `project_steps`."""
    key = names.key(*step.path)
    in_warehouse = _is_in_warehouse(project, step)
    spec = dg.AssetSpec(
        key,
        deps=_parents(project, names, step),
        group_name=names.name(step.path[0]),
        kinds={"bigquery" if in_warehouse else project.settings.engine},
        description=step.stage.description,
        code_version=step.stage.code_version,
    )
    checks = [
        dg.AssetCheckSpec(check.name, asset=key, description=check.description, blocking=check.severity == "error")
        for check in step.checks
    ]

    @dg.multi_asset(
        name=key.to_python_identifier(),
        description=step.stage.description,
        specs=[spec],
        check_specs=checks,
        can_subset=True,
        required_resource_keys={names.resource},
        pool=WRITER_POOL,
        op_tags={"dagster/priority": str(-position)},
    )
    def stage(context: dg.AssetExecutionContext) -> Iterator[events.Event]:
        session = session_of(context, names)
        wanted = {check.name for check in context.selected_asset_check_keys}
        if key in context.selected_asset_keys:
            yield from _materialize(context, session, step, wanted)
        else:
            yield from _check(session, step, wanted)

    return stage


def _is_in_warehouse(project: Project, step: Step) -> bool:
    return not step.is_facts and project.settings.entities[step.subject].in_warehouse


def _parents(project: Project, names: Names, step: Step) -> list[dg.AssetKey]:
    """The steps that it reads from, less those that another of them already comes after."""
    implied = {ancestor for other in step.upstream for ancestor in other.ancestors}
    parents = [names.key(*other.path) for other in step.upstream if other not in implied]
    if step.is_facts:
        return [names.loads, *parents]
    if parents:
        return parents
    if _is_in_warehouse(project, step):
        sources = project.settings.entities[step.subject].sources
        return list(dict.fromkeys([*map(names.source, sources), *users_assets(project, sources)]))
    # The first of these to run loads for all, so that the whole run sees one set of loads.
    return [names.loads, *users_assets(project, feed_names(project))]


def _materialize(
    context: dg.AssetExecutionContext, session: Session, step: Step, wanted: set[str]
) -> Iterator[events.Event]:
    """Checks that are not selected still run, and still stop the stage. They are only not reported."""
    key, is_first = session.names.key(*step.path), not step.upstream
    with session.step(context) as record:
        if _is_in_warehouse(session.project, step):
            with log_sent_to(context.log.info, session.observer.note):
                warehouse = session.warehouse_run(step.subject, continues=not is_first)
                result, draft, folder = warehouse.execute(step), warehouse.name, None
        else:
            run = _local_run(context, session, record, is_first=is_first)
            if run.is_needed:
                start_validator([step])
            result, draft, folder = run.execute(step), run.name, run.folder_of(step)
        session.observer.stage_finished(result)
        # A stage that fails an error-level check is not materialized, so nothing downstream takes it for done.
        if not result.failure:
            yield events.stage_event(key, result, draft, folder)
        yield from (events.check_event(key, check) for check in result.checks if check.name in wanted)
        if result.failure:
            raise result.failure


def _local_run(context: dg.AssetExecutionContext, session: Session, record: RecordedRun, *, is_first: bool) -> Run:
    if not is_first or session.has_pinned():
        return session.local_run(continues=True)
    session.close_runs()
    if session.options.load:
        _load(context, session, record)
    run = session.local_run(continues=False)
    report_loads(context, session.names, run.inputs.new_loads(run.parent))
    return run


def _load(context: dg.AssetExecutionContext, session: Session, record: RecordedRun) -> None:
    """A source that cannot be reached does not hold up what a sensor found in the others. A bad file always does."""
    failures: list[MdmError] = []
    project, store = session.project, session.store
    load_new(project, store, unattended=True, on_failure=failures.append)
    goes_on = started_by(context) == "sensor" and not any(error.file for error in failures)
    if failures and not (goes_on and has_unpublished_loads(project, store)):
        with gathering_failures(None) as fail:
            for error in failures:
                fail(error)
    for error in failures:
        record.report(error)
        context.log.warning(f"{error.source} was left out of this run. {problem_of(error).message}")


def _check(session: Session, step: Step, wanted: set[str]) -> Iterator[events.Event]:
    with explained(), ExitStack() as stack:
        jobs = stack.enter_context(session.warehouse_jobs()) if _is_in_warehouse(session.project, step) else None
        results = check_alone(session.project, session.store, step, wanted, jobs)
    for checked in results:
        place = {"checked": checked.on, "evaluated_now": not checked.is_repeated}
        yield events.check_event(session.names.key(*step.path), checked.result, place)
