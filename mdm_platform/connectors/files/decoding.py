"""Turns a file's bytes, gzipped or not, into text."""

import codecs
import gzip
import io
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

from mdm_platform.connectors.files.limits import MAX_ROW_CHARACTERS, check_expansion, row_too_long
from mdm_platform.errors import InputError

_BLOCK_BYTES = 4 << 20
_REMEDY = "Save it as UTF-8, or name its encoding in mdm.yaml, as in `encoding: cp1251`."


def read_text(path: Path, encoding: str) -> Iterator[str]:
    """The file's text in blocks, with `\\n` for every kind of line end."""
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


def read_lines(path: Path, encoding: str) -> Iterator[str]:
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


def telling_bytes(path: Path) -> bytes:
    """Whole characters from where the file stops being plain ASCII, which may be late in a large one."""
    telling = dropwhile(lambda block: block.isascii() and b"\0" not in block[:2], _blocks(path))
    sample = b"".join(islice(telling, 2))
    end = len(sample)
    while len(sample) == 2 * _BLOCK_BYTES and not sample[end - 2 : end].isascii():
        end -= 2
    return sample[:end]
