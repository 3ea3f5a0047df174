"""Whole sets of exports become a right project, with no options."""

import random

import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.connectors.files import feed_name
from mdm_platform.profiling import Choices, add_sources, create_project
from mdm_platform.profiling.proposal import ROLES
from mdm_platform_tests.profiling.layouts import LAYOUTS, write


def inferred(settings, file, headers):
    """A file's kind, and what the settings say of each header, in the notation of the layouts."""
    name = feed_name(file, settings)
    feed, entity = settings.feeds[name], settings.entities.get(settings.owners.get(name))
    said = {header: entity.fields[field].type for field, header in feed.columns.items()} if entity else {}
    said |= {getattr(feed, role, None): role for role in ROLES[1:]} | dict.fromkeys(feed.key, "key")
    said |= {header: f">{source}" for header, source in feed.references.items()}
    found = {header: said.get(header, "-").replace("passthrough", "-") for header in headers}
    return entity.kind if entity else "facts", found


def mistakes(folder, expected):
    settings, wrong = load_project(folder).settings, {}
    for file, (kind, columns) in expected.items():
        found_kind, found = inferred(settings, file, columns)
        wrong |= {file.name: found_kind} if found_kind != kind else {}
        wrong |= {f"{file.name}: {header}": found[header] for header in columns if found[header] != columns[header]}
    return wrong


@pytest.mark.parametrize("name", LAYOUTS)
def test_files_are_sorted_and_their_columns_understood(tmp_path, name):
    expected = write(tmp_path, LAYOUTS[name])
    create_project(tmp_path, list(expected), Choices(region="US"))
    assert mistakes(tmp_path, expected) == {}


@pytest.mark.parametrize("name", ["salesforce bulk export", "hubspot and stripe", "netsuite and sap"])
def test_files_that_come_one_at_a_time_give_the_same_project(tmp_path, name):
    expected = write(tmp_path, LAYOUTS[name])
    first, *later = expected
    create_project(tmp_path, [first], Choices(region="US"))
    for file in later:
        add_sources(load_project(tmp_path), [file], Choices())
    assert mistakes(tmp_path, expected) == {}


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_files_and_rows_changes_nothing(tmp_path, seed):
    rng = random.Random(seed)
    expected = write(tmp_path, LAYOUTS[rng.choice(["pipedrive", "german sheets", "netsuite and sap"])])
    for file in expected:
        header, *rows = file.read_bytes().splitlines(keepends=True)
        file.write_bytes(b"".join([header, *rng.sample(rows, len(rows))]))
    create_project(tmp_path, rng.sample(list(expected), len(expected)), Choices(region="US"))
    assert mistakes(tmp_path, expected) == {}
