"""The code location of `mdm ui` and workspace.yaml: the project in $MDM_PROJECT, or else the repository's sample."""

import os

import dagster as dg

from mdm_platform.api import build_definitions

# Each step has a process of its own. Forking them from one that has imported the libraries saves seconds a step.
_FORKING = {"start_method": {"forkserver": {"preload_modules": ["mdm_platform.orchestration.building", "splink"]}}}

defs = dg.Definitions.merge(
    build_definitions(os.environ.get("MDM_PROJECT", "seeds")),
    dg.Definitions(executor=dg.multiprocess_executor.configured(_FORKING, name="multiprocess")),
)
