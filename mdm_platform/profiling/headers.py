"""A header's words, and what the vocabulary says that they can mean."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from mdm_platform.standardizers import vocabulary
from mdm_platform.standardizers.fields import STANDARDIZERS
from mdm_platform.standardizers.folding import fold

_MOST_WORDS = 16
# Shorter spellings turn up inside unrelated words: "estate", "ethnicity".
_SHORTEST_IN_COMPOUND = 6
_SHORTEST_PART = 4
_LONGEST_WORD = 40
_SAFE_ENDINGS = ("name", "phone", "email", "birth", "zip")


def split_camel_case(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", header)


def _plain_words(text: str) -> list[str]:
    return re.findall("[a-z]+|[0-9]+", fold(text))


def _joined(phrase: str) -> str:
    return "".join(_plain_words(phrase))


def terms(name: str) -> frozenset[str]:
    """A list of the vocabulary, folded and without spaces."""
    return frozenset(map(_joined, vocabulary.terms("headers", name)))


def table(name: str) -> dict[str, str]:
    """For each phrase in a table of the vocabulary, folded and without spaces, what it stands under."""
    return {_joined(phrase): meaning for phrase, meaning in vocabulary.meanings("headers", name).items()}


_DECLARED = {_joined(phrase): name for name, each in STANDARDIZERS.items() for phrase in each.recognition.headers}
_MEANINGS = _DECLARED | table("meanings")
_PRIORITY = list(dict.fromkeys([*_DECLARED.values(), *vocabulary.meanings("headers", "meanings").values()]))
_WHOLE_HEADERS = table("whole_headers")
_ABBREVIATIONS = table("abbreviations")
_SHORTENINGS = table("shortenings")
_NOUNS = table("nouns")


@cache
def _compound_parts() -> frozenset[str]:
    tables = [vocabulary.meanings("headers", name) for name in ("meanings", "nouns", "uses")]
    lists = [vocabulary.terms("headers", name) for name in ("own_words", "label_words", "parents", "id_words")]
    latin = (phrase for phrases in (*tables, *lists) for phrase in phrases if max(phrase) < "\u0250")
    known = {word for phrase in latin for word in _plain_words(phrase) if len(word) >= _SHORTEST_PART}
    return frozenset(known | terms("compound_parts"))


def words_of(header: str) -> list[str]:
    """Folded, with abbreviations spelt out and compounds taken apart: BILLINGPOSTALCODE is three words."""
    # Salesforce ends a custom column's name in __c, and Dataverse a reference's in _value.
    bare = re.sub(r"__p?c$|(?<=id)_value$", "", header, flags=re.IGNORECASE)
    bare = re.sub(r"\b[nN][°º]|[№#]", " no ", bare)
    written = _spelt_out(_plain_words(split_camel_case(bare))[:_MOST_WORDS])
    spaced = " ".join(part for word in written for part in _parts(_SHORTENINGS.get(word, word)))
    # Before the name of one of its parts, "Address 2" is another address and not a second line.
    spaced = re.sub(r"\baddress(?:es)? 1 (?=[a-z])", "address ", spaced)
    return re.sub(r"\baddress(?:es)? [2-9] (?!optional)(?=[a-z])", "other address ", spaced).split()


def is_abbreviated(header: str) -> bool:
    written = _plain_words(split_camel_case(header))[:_MOST_WORDS]
    return _spelt_out(written) != written


def _spelt_out(words: list[str]) -> list[str]:
    for start, end, run in _runs(words):
        if run in _ABBREVIATIONS:
            return [*words[:start], *_ABBREVIATIONS[run].split(), *words[end:]]
    return words


@cache
def _parts(word: str) -> tuple[str, ...]:
    """The fewest known words that make up this one, or else the word itself."""
    known = _compound_parts()
    best: dict[int, tuple[str, ...]] = {0: ()}
    for end in range(1, min(len(word), _LONGEST_WORD) + 1):
        ways = [(*best[start], word[start:end]) for start in best if word[start:end] in known]
        if ways:
            best[end] = min(ways, key=len)
    return best.get(len(word), (word,))


def _runs(words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each stretch of neighbouring words, joined."""
    for start in range(len(words)):
        for end in range(len(words), start, -1):
            yield start, end, "".join(words[start:end])


def mentions(words: Sequence[str], phrases: Collection[str]) -> bool:
    return any(run in phrases for *_, run in _runs(words))


def look_up(words: Sequence[str], phrases: Mapping[str, str]) -> str:
    """What the header's first phrase that is in a table stands under, or ""."""
    return next((phrases[run] for *_, run in _runs(words) if run in phrases), "")


def nouns_in(words: Sequence[str]) -> list[str]:
    """The kinds of entity that the words name, and "event" for the likes of an invoice."""
    forms = (form for *_, run in _runs(words) for form in {run, run.removesuffix("s"), run.removesuffix("n")})
    return [_NOUNS[form] for form in forms if form in _NOUNS]


def header_meanings(words: Sequence[str]) -> list[str]:
    """All that a header could mean, the most specific first."""
    if whole := _WHOLE_HEADERS.get("".join(words)):
        return [whole]
    # "Option 1 Name" is an option's name, but the digit in "Address 2" counts.
    spans = [
        (start, end, _MEANINGS.get(run) or _MEANINGS.get(re.sub("(?<=.)[0-9](?=[a-z])", "", run)))
        for start, end, run in _runs(words)
    ]
    found = [(start, end, meaning) for start, end, meaning in spans if meaning]
    outer = {
        meaning
        for start, end, meaning in found
        if not any(first <= start and end <= last and last - first > end - start for first, last, _ in found)
    }
    covered = {position for start, end, _ in found for position in range(start, end)}
    unknown = [word for position, word in enumerate(words) if position not in covered]
    outer |= {_MEANINGS[part] for word in unknown for part in _ends(word) if part in _MEANINGS}
    inner = {meaning for *_, meaning in found} - outer
    return [*sorted(outer, key=_PRIORITY.index), *sorted(inner, key=_PRIORITY.index)]


def _ends(word: str) -> Iterator[str]:
    """What may be known of a compound whose other parts are not, such as Hauptgeschäftsstrasse."""
    for size in range(_SHORTEST_IN_COMPOUND, min(len(word), _LONGEST_WORD)):
        yield from (word[:size], word[-size:])
    yield from (ending for ending in _SAFE_ENDINGS if word.endswith(ending))
