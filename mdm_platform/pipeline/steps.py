"""A project's steps: each stage of each entity type and fact table, in an order in which they can run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from anyascii import anyascii

from mdm_platform.config.project import Project, Settings
from mdm_platform.pipeline.stage import Stage
from mdm_platform.pipeline.stages import REKEYING, STAGES
from mdm_platform.pipeline.stages.facts import FACT_CHECKS
from mdm_platform.quality.checks import Check
from mdm_platform.quality.expectations import own_checks
from mdm_platform.stages.relations import fact_types, referenced_types
from mdm_platform.tables import FACTS


@dataclass(frozen=True)
class Step:
    subject: str
    """The entity type or the fact table."""
    place: tuple[str, str]
    """Where drafts and manifests list it: by entity type and stage, or under `FACTS` by the fact table's name."""
    stage: Stage = field(compare=False, repr=False)
    checks: Sequence[Check] = field(compare=False, repr=False)
    makers: dict[str, "Step"] = field(compare=False, repr=False)
    """For each output of the subject's earlier stages, the step that makes it."""
    referenced: dict[str, dict[str, "Step"]] = field(compare=False, repr=False)
    """For each table in `reads_referenced`, the step that makes it in each other entity type."""

    @property
    def is_facts(self) -> bool:
        return self.place[0] == FACTS

    @property
    def path(self) -> tuple[str, str]:
        """Its asset's key."""
        return ("facts", f"{self.subject}_rekeyed") if self.is_facts else (self.subject, self.stage.asset)

    @property
    def label(self) -> str:
        return "/".join(self.path)

    @property
    def reads(self) -> list[str]:
        """What the stage declares, and any other earlier table that a check mentions."""
        mentioned = [table for table in self.makers if any(check.mentions(table) for check in self.checks)]
        return [table for table in dict.fromkeys([*self.stage.reads, *mentioned]) if table in self.makers]

    @property
    def upstream(self) -> list["Step"]:
        others = [step for steps in self.referenced.values() for step in steps.values()]
        return list(dict.fromkeys([*(self.makers[table] for table in self.reads), *others]))

    @property
    def ancestors(self) -> set["Step"]:
        found: set[Step] = set()
        waiting = self.upstream
        while waiting:
            if (step := waiting.pop()) not in found:
                found.add(step)
                waiting += step.upstream
        return found

    def published_name(self, table: str) -> str:
        return self.subject if self.is_facts else table


def project_steps(project: Project) -> list[Step]:
    """Each entity type goes as far as it can before the next begins, so that its engine can stay open."""
    settings = project.local.settings
    made: dict[str, dict[str, Step]] = {name: {} for name in settings.entities}
    waiting = {name: [stage for stage in STAGES if stage.applies(entity)] for name, entity in settings.entities.items()}
    steps: list[Step] = []
    while any(waiting.values()):
        ready = [step for name in waiting for step in _ready_steps(settings, name, waiting[name], made)]
        assert ready, "Entity types that refer to each other wait for each other's stages."
        steps += ready
    for name in settings.facts:
        referenced = _referenced(REKEYING, fact_types(settings, name), made)
        steps.append(Step(name, (FACTS, name), REKEYING, FACT_CHECKS, {}, referenced))
    return steps


def _ready_steps(
    settings: Settings, name: str, waiting: list[Stage], made: dict[str, dict[str, Step]]
) -> Iterator[Step]:
    """Takes stages from `waiting` until one needs another type's table that is not yet among those `made`."""
    entity, others = settings.entities[name], referenced_types(settings, name)
    while waiting and all(table in made[other] for other in others for table in waiting[0].reads_referenced):
        stage = waiting.pop(0)
        own = [check for table in stage.outputs for check in own_checks(entity.quality, table)]
        checks = _with_plain_names([*stage.checks(entity), *own])
        step = Step(name, (name, stage.name), stage, checks, dict(made[name]), _referenced(stage, others, made))
        made[name] |= dict.fromkeys(stage.outputs, step)
        yield step


def _referenced(stage: Stage, others: list[str], made: dict[str, dict[str, Step]]) -> dict[str, dict[str, Step]]:
    return {table: {other: made[other][table] for other in others} for table in stage.reads_referenced}


def _with_plain_names(checks: list[Check]) -> list[Check]:
    """Dagster needs names that are ASCII and distinct, while fields may be named in any script."""
    seen: Counter[str] = Counter()
    renamed = []
    for check in checks:
        plain = re.sub(r"\W+", "_", anyascii(check.name)).strip("_").lower()
        while seen[plain]:
            seen[plain] += 1
            plain = f"{plain}_{seen[plain]}"
        seen[plain] += 1
        renamed.append(replace(check, name=plain))
    return renamed
