"""Turns a draft whose stages have all passed into the next snapshot, if the safety gate allows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mdm_platform.pipeline.results import Outcome, StageResult
from mdm_platform.stewardship import gate
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Draft, Pins, Store


def publish(
    store: Store,
    draft: Draft,
    pins: Pins,
    plan: Plan | None,
    results: Sequence[StageResult],
    trained: Mapping[str, Path],
    *,
    accept: gate.Acceptance,
) -> Outcome:
    """Without a plan, nothing is new. `trained` holds the folders of the models that the draft trained."""
    if plan is None:
        assert draft.parent is not None
        store.held.clear()
        return Outcome(draft.parent, None)
    gate.enforce(store, plan, accept=accept)
    pins = pins.model_copy(deep=True)
    for name, folder in trained.items():
        pins.models[name] = int(store.models.add(name, folder).name)
    summaries: dict[str, dict[str, Any]] = {}
    for result in results:
        summaries.setdefault(result.entity, {})[result.stage] = result.summary
    checks = [check.model_dump() for result in results for check in result.checks]
    return Outcome(store.snapshots.publish(draft, pins, summaries=summaries, checks=checks), plan)
