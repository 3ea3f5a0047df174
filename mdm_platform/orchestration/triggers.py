"""What starts a run when nobody asks for one."""

import json

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration.instance import COMMAND_LINE, fail_abandoned_runs
from mdm_platform.pipeline.intake import feed_names
from mdm_platform.stages.staging import unloaded
from mdm_platform.store import Store

_SENSOR_SECONDS = 10


def landing_sensor(project: Project, store: Store, job: str) -> dg.SensorDefinition:
    @dg.sensor(job_name=job, minimum_interval_seconds=_SENSOR_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING)
    def landed_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Asks for one run when new files are fully written. A file that fails is not tried again until it changes."""
        fail_abandoned_runs(context.instance, store, COMMAND_LINE)
        waiting = [landing for name in feed_names(project) for landing in unloaded(project, store, name)]
        ready = {landing.fingerprint for landing in waiting if landing.settled}
        reason = "Files are still being written." if len(ready) < len(waiting) else "No new files."
        return run_if_any_is_new(context, ready, otherwise=reason)

    return landed_files


def run_if_any_is_new(context: dg.SensorEvaluationContext, waiting: set[str], *, otherwise: str) -> dg.SensorResult:
    """The cursor holds only the fingerprints of what still waits to be loaded, so it does not grow."""
    new = waiting - set(json.loads(context.cursor or "[]"))
    cursor = json.dumps(sorted(waiting))
    if not new:
        return dg.SensorResult(skip_reason=otherwise, cursor=cursor)
    return dg.SensorResult([dg.RunRequest(run_key=min(new))], cursor=cursor)


def schedule(project: Project, job: str) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="scheduled_run",
        description="Applies what no file announces: decisions, submitted records and an edited mdm.yaml.",
        job_name=job,
        cron_schedule=project.settings.schedule,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
