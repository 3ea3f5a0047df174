"""A project's steps: each stage of each entity type and fact table, in an order in which they can run."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from anyascii import anyascii

from mdm_platform.config.project import Project
from mdm_platform.errors import InputError
from mdm_platform.pipeline.stage import Stage
from mdm_platform.pipeline.stages import REKEYING, STAGES
from mdm_platform.pipeline.stages.facts import FACT_CHECKS
from mdm_platform.quality import validator
from mdm_platform.quality.checks import Check
from mdm_platform.quality.expectations import OwnCheck, own_checks
from mdm_platform.quality.on_pandas import may_need_validator
from mdm_platform.stages.relations import fact_types, referenced_types
from mdm_platform.tables import FACTS


@dataclass(frozen=True)
class Step:
    subject: str
    """The entity type or the fact table."""
    place: tuple[str, str]
    """Where drafts and manifests list it: by entity type and stage, or under `FACTS` by the fact table's name."""
    stage: Stage = field(compare=False, repr=False)
    checks: Sequence[Check | OwnCheck] = field(compare=False, repr=False)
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

    @cached_property
    def reads(self) -> list[str]:
        """What the stage declares, and any other earlier table that a check mentions."""
        mentioned = [table for table in self.makers if any(check.mentions(table) for check in self.checks)]
        return [table for table in dict.fromkeys([*self.stage.reads, *mentioned]) if table in self.makers]

    @cached_property
    def upstream(self) -> list["Step"]:
        others = [step for steps in self.referenced.values() for step in steps.values()]
        return list(dict.fromkeys([*(self.makers[table] for table in self.reads), *others]))

    @cached_property
    def ancestors(self) -> set["Step"]:
        return {*self.upstream, *(earlier for step in self.upstream for earlier in step.ancestors)}

    def method(self, project: Project) -> list[object]:
        """Changes whenever the same inputs might give another result, or another verdict. The checks come last."""
        return [self.stage.code_version, self.stage.other_inputs(project, self.subject), self.checks]

    def published_name(self, table: str) -> str:
        return self.subject if self.is_facts else table


def project_steps(project: Project) -> list[Step]:
    """Each entity type goes as far as it can before the next begins, so that its engine can stay open."""
    settings = project.settings
    waiting = {name: _checked_stages(project, name) for name in settings.entities}
    made: dict[str, dict[str, Step]] = {name: {} for name in settings.entities}
    steps: list[Step] = []
    while any(waiting.values()):
        before = len(steps)
        for name, stages in waiting.items():
            others = referenced_types(settings, name)
            while stages and all(table in made[other] for other in others for table in stages[0][0].reads_referenced):
                stage, checks = stages.pop(0)
                referenced = _referenced(stage, others, made)
                steps.append(Step(name, (name, stage.name), stage, checks, dict(made[name]), referenced))
                made[name] |= dict.fromkeys(stage.outputs, steps[-1])
        assert len(steps) > before, "Entity types that refer to each other wait for each other's stages."
    for name in settings.facts:
        referenced = _referenced(REKEYING, fact_types(settings, name), made)
        # A fact table's rejects are exported with those of any entity type.
        ours = [
            _with_entity_option(check, project, next(iter(project.local.settings.entities))) for check in FACT_CHECKS
        ]
        steps.append(Step(name, (FACTS, name), REKEYING, ours, {}, referenced))
    return steps


def start_validator(steps: Sequence[Step]) -> None:
    """Great Expectations takes seconds to load, which it can do on another core while the stages work."""
    checks = (check for step in steps for check in step.checks)
    if any(isinstance(check, OwnCheck) and may_need_validator(check.expectation) for check in checks):
        validator.start()


def _checked_stages(project: Project, name: str) -> list[tuple[Stage, list[Check | OwnCheck]]]:
    """An entity type's stages, each with our checks and then the user's."""
    entity = project.settings.entities[name]
    own = own_checks(project.root, entity.quality)
    stages = [stage for stage in STAGES if stage.applies(entity)]
    if entity.in_warehouse:
        from mdm_platform.pipeline.warehouse.stages import WAREHOUSE_STAGES, as_warehouse_sql

        stages = list(WAREHOUSE_STAGES)
    for check in own:
        if not any(check.expectation.table in stage.outputs for stage in stages):
            raise InputError(f"{check.description} But {name} has no such table. Choose another with `table`.")
    checked: list[tuple[Stage, list[Check | OwnCheck]]] = []
    for stage in stages:
        asked = [check for check in own if check.expectation.table in stage.outputs]
        ours = [_with_entity_option(check, project, name) for check in stage.checks(entity)]
        checks = _with_plain_names([*ours, *asked])
        checked.append((stage, [*map(as_warehouse_sql, checks)] if entity.in_warehouse else checks))
    return checked


def _referenced(stage: Stage, others: list[str], made: dict[str, dict[str, Step]]) -> dict[str, dict[str, Step]]:
    return {table: {other: made[other][table] for other in others} for table in stage.reads_referenced}


def _with_entity_option(check: Check, project: Project, name: str) -> Check:
    """Where there are several entity types, the export that a failure points to needs to be told which."""
    if len(project.local.settings.entities) < 2:
        return check
    return replace(check, failure=re.sub(r"`(mdm export \w+)`", rf"`\1 --entity {name}`", check.failure))


def _with_plain_names(checks: list[Check | OwnCheck]) -> list[Check | OwnCheck]:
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
