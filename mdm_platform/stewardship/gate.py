"""Stops a result that looks like an accident from being published."""

from mdm_platform.errors import RunHeldError
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Store
from mdm_platform.store.held import HeldRun
from mdm_platform.store.loads import Load

#: True accepts the hold that exists, or anything if there is none. A plan's ID accepts that plan alone.
Acceptance = bool | str


def enforce(store: Store, plan: Plan, *, accept: Acceptance) -> None:
    if not plan.reasons or _is_accepted(plan, store.held.get(), accept):
        return
    store.held.record(plan.new_loads, plan.model_dump(mode="json"))
    opening = "This is not the result that was accepted. The run was held again" if accept else "The run was held"
    reasons = "".join(f"  {reason}\n" for reason in plan.reasons)
    others = ", send a good extract, or drop the loads at fault with `mdm rollback --held`"
    if not any(finding.loads for finding in plan.findings):
        others = ", or undo the change that caused it"
    raise RunHeldError(
        f"{opening}, and snapshot {plan.parent} is still current.\n{reasons}Publish it with --accept{others}."
    )


def _is_accepted(plan: Plan, held: HeldRun | None, accept: Acceptance) -> bool:
    if isinstance(accept, str):
        return held is not None and accept == held.plan_id == plan.id
    return accept and (held is None or all(map(Plan.model_validate(held.report).covers, plan.findings)))


def at_fault(store: Store, held: HeldRun) -> list[Load]:
    """The loads that discarding a held run withdraws. Nobody can send submitted records again, so their loads stay."""
    plan = Plan.model_validate(held.report)
    submitted = {submission.load_id for submission in store.submissions.all()}
    loads = [load for load in store.loads.all() if load.id in set(held.loads) - submitted and not load.withdrawn]
    if not plan.findings:
        return [load for load in loads if any(reason.startswith(f"{load.name}: ") for reason in plan.reasons)]
    return [load for load in loads if any(load.id in finding.loads for finding in plan.findings)]


def withdraw_superseded(store: Store) -> None:
    """Withdraw each held load that a later full extract replaces, so that it leaves no trace in records' ages.

    Nobody can send submitted records again, so their loads stay.
    """
    if (held := store.held.get()) is None:
        return
    loads = [load for load in store.loads.all() if not load.withdrawn]
    extracts = [load for load in loads if load.complete and load.id > max(held.loads, default=0)]
    replaceable = set(held.loads) - {submission.load_id for submission in store.submissions.all()}
    replaced = [
        load.id
        for load in loads
        if load.id in replaceable and any(later.name == load.name and later.as_of >= load.as_of for later in extracts)
    ]
    store.loads.set_withdrawn(replaced, True)
