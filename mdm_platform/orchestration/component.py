"""Declares a project in a `defs.yaml`."""

import dagster as dg
from pydantic import Field

from mdm_platform.config.loading import load_project
from mdm_platform.orchestration.building import project_definitions
from mdm_platform.orchestration.keys import Names


class MdmComponent(dg.Component, dg.Model, dg.Resolvable):
    """The assets, checks, job, sensors and schedule of an mdm-platform project."""

    project: str = Field(".", description="The folder that holds mdm.yaml, from the folder of this defs.yaml.")
    key_prefix: str | None = Field(None, description="Put before every name, so that several projects fit together.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return project_definitions(load_project(context.path / self.project), Names.of(self.key_prefix))
