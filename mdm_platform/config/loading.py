"""Reads mdm.yaml, and reports each mistake with its place in the file."""

import re
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mdm_platform.config.base import SettingError, not_one_of
from mdm_platform.config.document import Document
from mdm_platform.config.project import CONFIG_FILE, Project, Settings
from mdm_platform.config.value_maps import map_files, with_maps
from mdm_platform.errors import InputError

MAX_BYTES = 1_000_000
_MISTAKES_SHOWN = 10

_EXPECTED = {
    "dict_type": "settings of the form `name: value`",
    "model_type": "settings of the form `name: value`",
    "list_type": "a list, such as [a, b]",
    "string_type": "text; put quotes around it",
}


def load_project(folder: Path) -> Project:
    path = folder / CONFIG_FILE
    settings = parse_settings(_read(path), path)
    return Project(folder.resolve(), with_maps(settings, folder), map_files(settings))


def parse_settings(text: str, path: Path = Path(CONFIG_FILE)) -> Settings:
    document = Document(path, text)
    try:
        return Settings.model_validate(document.parse())
    except ValidationError as error:
        mistakes = dict.fromkeys(_describe(document, mistake) for mistake in error.errors()[:_MISTAKES_SHOWN])
        raise InputError("\n".join(mistakes)) from None


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for settings.")
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"There is no {CONFIG_FILE} in {path.parent.resolve()}. "
            "Write one with `mdm init FILE...`, or name the project's folder with --project."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _describe(document: Document, mistake: ErrorDetails) -> str:
    cause = mistake.get("ctx", {}).get("error")
    if isinstance(cause, SettingError):
        return document.describe(mistake["loc"] + cause.place, str(cause), is_key=cause.is_key)
    return document.describe(mistake["loc"], str(cause or _explain(mistake)), is_key="[key]" in mistake["loc"])


def _explain(mistake: ErrorDetails) -> str:
    if mistake["type"] == "missing":
        return f"the setting '{mistake['loc'][-1]}' is required"
    if mistake["input"] is None:
        return "this has no value. Give it one or remove it; for the word null, put quotes around it."
    if mistake["type"] == "literal_error":
        return not_one_of(str(mistake["input"]), re.findall(r"'([^']*)'", mistake["ctx"]["expected"]), "known here")
    if mistake["type"] in _EXPECTED:
        return f"expected {_EXPECTED[mistake['type']]}"
    if mistake["type"] == "too_short":
        return "this cannot be empty"
    return mistake["msg"].replace("Input should", "this should")
