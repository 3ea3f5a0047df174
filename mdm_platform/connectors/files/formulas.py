"""The escape that keeps a spreadsheet from running a CSV cell: one more apostrophe in front.

A cell that already starts with apostrophes before such a character gains one too, which makes it reversible.
Other programs wrap numbers, so that a spreadsheet keeps them as text.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"(?:[\t\r]|\s*[-=+@＝＋－＠])"
_NUMBER = r"[-+]\d*[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_PHONE = r"\+[ (]*\d[\d ().\-/]*(?:,? ?(?i:x|ext\.?|#) ?\d+)?"
_HARMLESS = f"(?:{_NUMBER}|{_PHONE})$"
_WRAPPED = r"""^(?:="([^"]*)"|['\t]([-+]?[ (]*\d[\d ().,\-/]*)\t?)$"""


def escape(cells: pa.Array) -> pa.Array:
    return pc.if_else(_is_formula(cells, "'*"), pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unescape(cells: pa.Array) -> pa.Array:
    return pc.if_else(_is_formula(cells, "'+"), pc.utf8_slice_codeunits(cells, 1), cells)


def unwrap(cells: pa.Array) -> pa.Array:
    """`007` for `="007"`, and for `007` after an apostrophe or a tab."""
    # Searching all the cells' bytes at once is far quicker than looking at the start of each.
    written = bytes(cells.buffers()[2] or b"")
    if not any(mark in written and pc.starts_with(cells, mark).true_count for mark in (b"=", b"'", b"\t")):
        return cells
    return pc.replace_substring_regex(cells, _WRAPPED, r"\1\2")


def _is_formula(cells: pa.Array, apostrophes: str) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(cells, f"^{apostrophes}{_FORMULA}"),
        pc.match_substring_regex(cells, f"^{apostrophes}{_HARMLESS}"),
    )
