"""Stops a result that looks like an accident from being published."""

from mdm_platform.errors import RunHeldError
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Store


def enforce(store: Store, plan: Plan, *, accept: bool) -> None:
    if accept or not plan.reasons:
        return
    store.held.record(plan.new_loads, plan.model_dump(mode="json"))
    reasons = "".join(f"  {reason}\n" for reason in plan.reasons)
    raise RunHeldError(
        f"The run was held, and snapshot {plan.parent} is still current.\n{reasons}"
        "Publish it with --accept, send a good extract, or drop its loads with `mdm rollback --held`."
    )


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
