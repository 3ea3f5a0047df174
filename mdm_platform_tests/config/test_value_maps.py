"""A field's `map` and `clean`, as they are read from a project."""

import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.config.value_maps import MAX_BYTES
from mdm_platform.errors import InputError

SETTINGS = """
entities:
  firm:
    kind: organization
    fields:
      sector:
        type: category
        {setting}
    sources:
      crm: {{columns: {{sector: Sector}}}}
"""


def field_of(folder, content=None, setting="map: sectors.csv"):
    (folder / "mdm.yaml").write_text(SETTINGS.format(setting=setting))
    if content is not None:
        (folder / "sectors.csv").write_bytes(content)
    return load_project(folder).settings.entities["firm"].fields["sector"]


@pytest.mark.parametrize(
    "content",
    [
        'value,standard\nCafé,"Food, drink"\nOther,\n'.encode(),
        "\ufeffStandard;Note;Value\r\n\r\nFood, drink;ours; Café \r\n;;Other\r\n;;\r\n".encode(),
        "value;standard\r\nCafé;Food, drink\r\nOther\r\n".encode("cp1252"),
        "value\tstandard\r\nCafé\tFood, drink\r\nOther\t\r\n".encode("utf-16"),
    ],
)
def test_a_map_becomes_part_of_the_settings_however_it_was_saved(tmp_path, content):
    assert field_of(tmp_path, content).model_dump()["map"] == {"Café": "Food, drink", "Other": ""}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"", "no column 'value'"),
        (b"value,code\nSW,1\n", "no column 'standard'"),
        (b"value,standard\nSW,Software\nsw,Swimming\n", "two standards, in lines 2 and 3"),
        (b"value,standard\nFood, drink,Food\n", "more cells in line 2"),
        (b'value,standard\n"SW,Software\nHW,Hardware\n', "is not CSV"),
        pytest.param(b"value,standard\n" + b" " * MAX_BYTES, "larger than", id="too large"),
    ],
)
def test_a_bad_map_is_refused_with_its_file_and_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"sectors\.csv, the map of 'sector', .*{cause}"):
        field_of(tmp_path, content)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("upper(valeu)", "Did you mean 'value'"),
        ("uper(value)", "uper does not exist"),
        ("upper(value", "not a SQL expression"),
        ("value; select 1", "not a SQL expression"),
        ("max(value)", "one record at a time"),
        ("(select value from read_csv('other.csv'))", "one record at a time"),
        ("unnest(string_split(value, ','))", "one value for each record"),
        ("value || now()", "would change golden values"),
        ("'Software'", "does not use `value`"),
    ],
)
def test_a_clean_that_cannot_work_is_refused_at_its_line(tmp_path, sql, cause):
    with pytest.raises(InputError, match=f"(?s)mdm.yaml.*8.*{cause}"):
        field_of(tmp_path, setting=f'clean: "{sql}"')
