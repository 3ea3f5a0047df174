"""Turns a file's bytes, gzipped or not, into text."""

import codecs
import gzip
import io
from collections.abc import Iterator
from pathlib import Path

from mdm_platform.connectors.files.limits import MAX_ROW_CHARACTERS, check_expansion, row_too_long
from mdm_platform.errors import InputError

_BLOCK_BYTES = 4 << 20
_UNDECLARED = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_REMEDY = "Save it as UTF-8, or name its encoding in mdm.yaml, as in `encoding: cp1251`."


def read_text(path: Path, encoding: str | None) -> Iterator[str]:
    """The file's text in blocks, with `\\n` for every kind of line end."""
    encoding = encoding or _encoding_of(path)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line = 1
    try:
        for number, block in enumerate(_blocks(path)):
            text = decoder.decode(block)
            yield text if number else text.removeprefix("\ufeff")
            line += text.count("\n")
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise InputError(f"line {line} is not valid {encoding} text. {_REMEDY}") from None


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """The file's text in blocks of whole lines, each of which ends in `\\n`."""
    rest = ""
    for block in read_text(path, encoding):
        text = rest + block
        end = text.rfind("\n") + 1
        rest = text[end:]
        if len(rest) > MAX_ROW_CHARACTERS:
            raise row_too_long()
        if end:
            yield text[:end]
    # DOS programs end a file with Ctrl-Z.
    if rest := rest.removesuffix("\x1a"):
        yield rest + "\n"


def _blocks(path: Path) -> Iterator[bytes]:
    size, expanded = path.stat().st_size, 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            expanded += len(block)
            check_expansion(size, expanded)
            yield block


def _encoding_of(path: Path) -> str:
    """Judged on the first block that is not plain ASCII, which may come late in a large file."""
    sample = next((block for block in _blocks(path) if not block.isascii() or b"\0" in block[:2]), b"")
    if b"\0" not in sample[:2] and _is_mostly_utf8(sample):
        return "utf-8"
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=_UNDECLARED).best()
    if match is None:
        raise InputError(f"it is not UTF-8, UTF-16 or Windows-1252 text. {_REMEDY}")
    return match.encoding


def _is_mostly_utf8(sample: bytes) -> bool:
    """UTF-8 with a damaged byte must be reported: as Windows-1252 it would read with every accent garbled."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    text = codecs.getincrementaldecoder("utf-8")("ignore").decode(sample)
    damaged = len(sample) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= damaged
