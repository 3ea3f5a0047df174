"""Tables that are made from stored ones on first use, and kept in the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdm_platform.config.engine import Limits
from mdm_platform.digests import digest_of
from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.store import checksums, files, scratch


@dataclass(frozen=True)
class Derived:
    root: Path
    """The state folder."""
    limits: Limits

    def folder(
        self, place: str, recipe: object, origins: Sequence[Path], build: Callable[[Engine, Path], None]
    ) -> Path:
        """The folder that `build` fills from the `origins`. It has the name of the first."""
        while True:
            home = self._home(place, recipe, origins)
            if (home / origins[0].name).is_dir():
                return home / origins[0].name
            with scratch.working_folder(self.root / "scratch") as work, DuckDBEngine(work, self.limits) as engine:
                build(engine, work / "built" / origins[0].name)
                self._keep(work / "built", home)
            # An erasure may have rewritten the origins meanwhile, and cleared the cache before this copy arrived.
            if home != self._home(place, recipe, origins):
                files.remove(home)

    def _home(self, place: str, recipe: object, origins: Sequence[Path]) -> Path:
        versions = [checksums.checksum(origin / file) for origin in origins for file in checksums.contents(origin)]
        return self.root / "cache" / place / digest_of([recipe, [origin.name for origin in origins], versions], 24)

    def _keep(self, built: Path, home: Path) -> None:
        try:
            files.move_into_place(built, home)
        except OSError:
            if not home.is_dir():  # Otherwise another process was first.
                raise
