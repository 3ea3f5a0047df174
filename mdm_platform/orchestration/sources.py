"""An asset outside Dagster for each source, and the user's own assets that must run before a source is read."""

from collections.abc import Iterable, Iterator

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration.keys import Names
from mdm_platform.pipeline.remote import readers


def source_specs(project: Project, names: Names) -> Iterator[dg.AssetSpec]:
    """A source's key that `depends_on` names is left for the user to define."""
    feeds, remote = project.settings.feeds, readers(project)
    users = users_assets(project, feeds)
    for name, feed in feeds.items():
        reader = remote.get(name)
        place = reader.place if reader else feed.path or "mdm resolve FILE"
        if names.source(name) not in users:
            yield dg.AssetSpec(
                names.source(name),
                deps=users_assets(project, [name]),
                group_name=names.name("sources"),
                kinds={reader.kind} if reader else None,
                description=f"Rows of {name}, from `{place}`.",
            )


def users_assets(project: Project, feeds: Iterable[str]) -> list[dg.AssetKey]:
    """Dagster orders only the steps that a run has, so whatever reads these feeds must depend on them directly."""
    settings = project.settings.feeds
    return list(dict.fromkeys(dg.AssetKey.from_user_string(key) for name in feeds for key in settings[name].depends_on))
