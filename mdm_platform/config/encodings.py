"""The encoding of a user's text file: UTF-8, UTF-16 or the code page of its region."""

import tomllib
from importlib.resources import files

from mdm_platform.errors import InputError


def code_page(region: str | None) -> str:
    pages = tomllib.loads((files("mdm_platform.config") / "code_pages.toml").read_text(encoding="utf-8"))
    return next((page for page, regions in pages.items() if region in regions), "cp1252")


def encoding_of(data: bytes, region: str | None) -> str:
    # Valid UTF-8 is not put to the library, which takes some short files for a code page and garbles their accents.
    if data.decode(errors="ignore").encode() == data and b"\0" not in data[:2]:
        return "utf-8"
    from charset_normalizer import from_bytes

    legacy = code_page(region)
    match = from_bytes(data, cp_isolation=["utf_16", "utf_16_le", "utf_16_be", legacy]).best()
    if match is None:
        raise InputError(
            f"it is not UTF-8, UTF-16 or {legacy} text. "
            "Save it as UTF-8, give the region that it comes from, or name a source's `encoding` in mdm.yaml."
        )
    return match.encoding


def decode(data: bytes, region: str | None) -> str:
    """A small file's text. The error does not name the file."""
    return data.decode(encoding_of(data, region)).removeprefix("\ufeff")
