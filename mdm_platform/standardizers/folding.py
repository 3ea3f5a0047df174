"""Text in any script as lower-case ASCII."""

import re
import unicodedata

from anyascii import anyascii

#: Scripts written without spaces, in which one character is a syllable: Han, kana and Hangul.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"

_SYLLABLE = re.compile(f"([{UNSPACED}])")
_MARKS = re.compile("[®™©℠]")
_WORD = re.compile(r"[a-z0-9]+")
# Hebrew to Myanmar, Ethiopic and Khmer: most leave vowels unwritten, and people spell them in Latin in many ways.
_SCRIPTS = re.compile(
    "(?P<kana>[\u3040-\u30ff])|(?P<hangul>[\uac00-\ud7af])|(?P<han>[\u3400-\u9fff])"
    "|(?P<other>[\u0590-\u109f\u1200-\u17ff])"
)


def fold(value: str) -> str:
    """Keeps punctuation, but for apostrophes: O'Brien is obrien. Each unspaced syllable becomes a word."""
    if not value.isascii():
        composed = unicodedata.normalize("NFKC", _MARKS.sub(" ", value).replace("´", "'"))
        value = anyascii(_SYLLABLE.sub(r" \1 ", composed))
    return value.lower().replace("'", "").replace("`", "")


def words(value: str) -> list[str]:
    return _WORD.findall(fold(value))


def phrase(value: str) -> str:
    return " ".join(words(value))


def script_of(value: str) -> str | None:
    """The script of a text that `fold` cannot be trusted to spell as its owner would. Cyrillic and Greek it can."""
    if value.isascii() or not (found := _SCRIPTS.search(value)):
        return None
    # One name has other characters in simplified Chinese, which are those that its encoding holds.
    if found.lastgroup == "han" and b"?" not in value.encode("gb2312", "replace"):
        return "simplified han"
    return found.lastgroup
