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
