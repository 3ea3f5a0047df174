"""The most that a file may hold. docs/files.md states the same figures."""

from mdm_platform.errors import InputError

MAX_CELL_CHARACTERS = 1_000_000
MAX_ROW_CHARACTERS = 16_000_000
MAX_COLUMNS = 2_000
MAX_NESTING = 32
MAX_MALFORMED_ROWS = 100_000
#: A JSON object that wraps the rows is parsed in one piece.
MAX_JSON_OBJECT_CHARACTERS = 256_000_000
#: A sheet is read in one piece, as the rectangle from A1 to its last cell.
MAX_SHEET_CELLS = 100_000_000
MAX_WORKBOOK_BYTES = 4_000_000_000

#: Compressed data may always grow to the allowance, and beyond it by the ratio. Real exports grow 3 to 30 times.
_EXPANSION_ALLOWANCE = 128_000_000
_EXPANSION_RATIO = 200


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} columns. Export only the columns you need.")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"its values are nested deeper than the limit of {MAX_NESTING} levels. Flatten them.")


def check_expansion(compressed: int, expanded: int) -> None:
    if expanded > max(_EXPANSION_ALLOWANCE, _EXPANSION_RATIO * compressed):
        raise InputError(
            f"it decompresses to more than the limit of {_EXPANSION_RATIO} times its size. "
            "If it is sound, supply it as uncompressed CSV."
        )


def cell_too_long(line: int) -> InputError:
    return InputError(
        f"line {line} has a cell longer than the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Shorten it, or look there for a quote that is never closed."
    )


def row_too_long() -> InputError:
    return InputError(f"it has a row longer than the limit of {MAX_ROW_CHARACTERS:,} characters. Shorten that row.")
