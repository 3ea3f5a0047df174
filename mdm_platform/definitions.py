"""The code location of `mdm ui` and workspace.yaml: the project in $MDM_PROJECT, or else the repository's sample."""

import os

from mdm_platform.api import build_definitions

defs = build_definitions(os.environ.get("MDM_PROJECT", "seeds"))
