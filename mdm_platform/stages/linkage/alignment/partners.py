"""Finds each word's partner in the other name: the same word, the same letters spaced otherwise, or a near spelling."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist

from mdm_platform.stages.linkage.alignment.words import CODE, LABEL, Flags, Integers, Words, among, has, keyed, numbered
from mdm_platform.stages.linkage.priors import settings

#: How a word was aligned.
LEFT_OVER, NEARLY, EXACTLY, REPEATED = range(4)

_SPELLING = settings("alignment")
_SAME_ENDING = int(_SPELLING["same_ending"])
_MOST_INITIALS = 4


@dataclass(frozen=True)
class _Runs:
    """Runs of neighbouring words, each written as one."""

    starts: Integers
    sizes: Integers
    texts: pa.Array

    @classmethod
    def of(cls, words: Words, free: Flags, sizes: range, *, initials: bool = False) -> Self:
        starts = np.flatnonzero(free)
        texts, found = None, []
        for size in range(1, sizes.stop):
            last = np.minimum(starts + size - 1, len(free) - 1)
            goes_on = (last == starts + size - 1) & free[last] & (words.names[last] == words.names[starts])
            starts, added = starts[goes_on], words.spellings.take(last[goes_on])
            added = pc.utf8_slice_codeunits(added, 0, 1) if initials else added
            texts = added if texts is None else pc.binary_join_element_wise(texts.filter(goes_on), added, "")
            if size in sizes:
                # 4 and 2 are not 42, and numbers have no initials.
                kept = ~has(texts, "[0-9]" if initials else "^[0-9.]{1,5}$") | (size == 1)
                found.append((starts[kept], np.full(kept.sum(), size), texts.filter(kept)))
        all_starts, all_sizes, all_texts = zip(*found, strict=True)
        return cls(np.concatenate(all_starts), np.concatenate(all_sizes), pa.concat_arrays(all_texts))

    def mark(self, aligned: Integers, chosen: Integers | Flags, how: int) -> None:
        starts, sizes = self.starts[chosen], self.sizes[chosen]
        for step in range(sizes.max(initial=0)):
            aligned[starts[sizes > step] + step] = how


def align(words: Words) -> Integers:
    """How each word was aligned. Each step sees only the words that those before it left over."""
    aligned = _same_words(words)
    for step in (_same_letters, _initials, _near_spellings):
        free = aligned == LEFT_OVER
        if (free := _facing(words, free, free)).any():
            step(words, free, aligned)
    return aligned


def _facing(words: Words, chosen: Flags, others: Flags) -> Flags:
    """The chosen words whose pair has one of the others in its other name."""
    held = np.bincount(words.names, others, words.names.max(initial=0) + 2)
    return np.asarray(chosen & (held[words.names ^ 1] > 0))


def _same_words(words: Words) -> Integers:
    """A word said twice is said once, but the second 3 in 3-14-3 needs a partner of its own."""
    keys = keyed(words.names, words.meanings)
    repeated = np.ones(len(keys), np.bool_)
    repeated[np.unique(keys, return_index=True)[1]] = False
    counted = 2 * words.meanings + repeated
    found = among(keyed(words.names ^ 1, counted), keyed(words.names, counted))
    return np.where(repeated & (words.kinds != LABEL), REPEATED, np.where(found, EXACTLY, LEFT_OVER))


def _same_letters(words: Words, free: Flags, aligned: Integers) -> None:
    """Wei Ling and Weiling."""
    runs = _Runs.of(words, free, range(1, 4))
    names, texts = words.names[runs.starts], numbered(runs.texts)
    runs.mark(aligned, among(keyed(names ^ 1, texts), keyed(names, texts)), EXACTLY)


def _initials(words: Words, free: Flags, aligned: Integers) -> None:
    """NM and Nowicki Meble."""
    short = free & (np.asarray(pc.binary_length(words.spellings)) <= _MOST_INITIALS)
    singles = _Runs.of(words, short, range(1, 2))
    runs = _Runs.of(words, _facing(words, free, short), range(2, _MOST_INITIALS + 1), initials=True)
    whole, abridged = np.split(numbered(pa.concat_arrays([singles.texts, runs.texts])), [len(singles.starts)])
    written, spelt_out = keyed(words.names[singles.starts], whole), keyed(words.names[runs.starts] ^ 1, abridged)
    singles.mark(aligned, among(written, spelt_out), NEARLY)
    runs.mark(aligned, among(spelt_out, written), NEARLY)


def _near_spellings(words: Words, free: Flags, aligned: Integers) -> None:
    """Only words that start alike, end alike or have the same number in them are compared."""
    runs = _Runs.of(words, free, range(1, 3))
    encoded = runs.texts.dictionary_encode()
    distinct, texts = encoded.dictionary, np.asarray(encoded.indices, np.int64)
    likenesses = [pc.utf8_slice_codeunits(distinct, 0, 1), pc.utf8_slice_codeunits(distinct, -_SAME_ENDING)]
    if (free & (words.kinds == CODE)).any():
        likenesses.append(pc.replace_substring_regex(distinct, "^.*?([0-9]{3,}).*$", r"\1"))
    meetings = [_meetings(words.names[runs.starts], numbered(likeness)[texts]) for likeness in likenesses]
    left, right = np.concatenate(meetings, axis=1)
    sizes, lengths = runs.sizes[left] + runs.sizes[right], np.asarray(pc.utf8_length(distinct))[texts]
    # Two words as one can only be a single word mistyped, and so must be about as long.
    worth = (sizes == 2) | ((sizes == 3) & (np.abs(lengths[left] - lengths[right]) <= 2))
    left, right, single = left[worth], right[worth], sizes[worth] == 2
    compared, each = np.unique(keyed(texts[left], texts[right]), return_inverse=True)
    used, places = np.unique([compared >> 32, compared & 0xFFFFFFFF], return_inverse=True)
    mistyped, shortened = _resemblances(distinct.take(used), *places.reshape(2, -1))
    alike = mistyped[each] | (shortened[each] & single)
    runs.mark(aligned, np.concatenate([left[alike], right[alike]]), NEARLY)


def _meetings(names: Integers, values: Integers) -> Integers:
    """Two rows of positions: every left run, beside every right run of its pair that has the same value."""
    left, right = np.flatnonzero(names % 2 == 0), np.flatnonzero(names % 2)
    keys = keyed(names // 2, values)
    right = right[np.argsort(keys[right], kind="stable")]
    first = np.searchsorted(keys[right], keys[left])
    counts = np.searchsorted(keys[right], keys[left], "right") - first
    places = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
    return np.array([np.repeat(left, counts), right[places]], np.int64)


def _resemblances(texts: pa.Array, left: Integers, right: Integers) -> tuple[Flags, Flags]:
    """Whether one text is the other mistyped, and whether it is the other shortened. Digits are never mistyped."""
    spelt, lengths = texts.to_numpy(zero_copy_only=False), np.asarray(pc.utf8_length(texts))
    edits, common, start, end = (
        cpdist(spelt[left], spelt[right], scorer=scorer)
        for scorer in (OSA.distance, LCSseq.similarity, Prefix.similarity, Postfix.similarity)
    )
    shorter, longer = np.where(lengths[left] <= lengths[right], [left, right], [right, left])
    short, long = lengths[shorter], lengths[longer]
    lettered = ~has(texts, "[0-9]")
    plain = lettered[left] & lettered[right]
    allowed = (long >= _SPELLING["one_typo_from"]).astype(int) + (long >= _SPELLING["two_typos_from"])
    # Another first letter makes another word more often than a typo does: Dental and Rental.
    mistyped = plain & (edits <= allowed) & ((start > 0) | (long >= _SPELLING["other_initial_from"]) | (end == short))
    abbreviated = plain & (start > 0) & (common == short) & ((long >= _SPELLING["one_typo_from"]) | (short == 1))
    bare_number = (start == short) & has(texts, "^[0-9.]+$")[shorter]
    bare_number &= short == np.asarray(pc.utf8_length(pc.replace_substring_regex(texts, "[a-z]{2,}$", "")))[longer]
    part_of_code = ~lettered[shorter] & (common == short) & (short >= _SPELLING["part_of_code_from"])
    whole, part = (spelt[side[part_of_code]].astype(np.str_) for side in (longer, shorter))
    part_of_code[part_of_code] = np.strings.find(whole, part) >= 0
    return mistyped, abbreviated | bare_number | part_of_code
