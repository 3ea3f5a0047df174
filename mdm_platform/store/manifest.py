"""What a snapshot was made from, and what its run found. A manifest holds no personal values."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from mdm_platform.config.project import Settings

MANIFEST_FILE = "manifest.json"


class Pins(BaseModel):
    """A run's inputs. Equal pins give an equal result."""

    loads: list[int] = []
    """Every load that was not withdrawn when the run began."""
    last_decision: int = 0
    last_erasure: int = 0
    settings: dict[str, Any] = {}
    models: dict[str, int] = {}
    """For each entity type, the number of its model."""
    digests: dict[str, str] = {}
    """Of other inputs, such as the stewards' lists."""
    methods: dict[str, str] = {}
    """For each entity type, a digest of the settings and code that made its tables. A run that has the same can build
    on them. Empty if no run made them."""

    def follow(self, settings: Settings) -> bool:
        """Whether these settings would give the same result. Limits, the engine and the like never change one."""
        try:
            # This fills in the settings that an earlier release did not have.
            return _shaping(Settings.model_validate(self.settings)) == _shaping(settings)
        except ValidationError:
            return False


def _shaping(settings: Settings) -> dict[str, Any]:
    each = {"__all__": {"renamed_from"}}
    former_names: Any = {
        "entities": {"__all__": {"renamed_from": True, "fields": each, "sources": each}},
        "facts": each,
    }
    return settings.model_dump(mode="json", include={"entities", "facts", "region"}, exclude=former_names)


class Manifest(BaseModel):
    number: int
    created_at: datetime
    pins: Pins
    summaries: dict[str, dict[str, Any]] = {}
    """For each entity type, each stage's counts and timings."""
    checks: list[dict[str, Any]] = []
    restores: int | None = None
    """The snapshot that a rollback returned to."""
    erasure: int | None = None
    """The erasure that it makes known."""
