"""Takes a pair's weight apart into terms that add up to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.linkage.mixture import Mixture

#: Most pairs lack these, so it is not worth a line that one does.
_SELDOM = ("middle", "login")


@dataclass(frozen=True)
class Term:
    label: str
    outcome: str
    bits: float
    fields: tuple[str, ...] = ()


def terms_of(basis: Basis, pair: Mapping[str, Any]) -> list[Term]:
    """`pair` is a row of `scored`, with `left_source` and `right_source`. The prior comes first."""
    recipe, model = basis.recipe, basis.model
    bits = {comparison.name: float(pair[f"weight_{comparison.name}"]) for comparison in recipe.comparisons}
    after = [*_doubt(basis, list(bits.values())), *_forest(pair)]
    prior = pair["weight"] - sum(bits.values()) - sum(term.bits for term in after)
    if recipe.graded:
        # What is left over is the measure's place within its level.
        sources = ":".join(sorted((pair["left_source"], pair["right_source"])))
        fine = prior - model.prior - model.source_priors.get(sources, 0)
        bits[recipe.graded.name] += fine
        prior -= fine
    compared = [
        Term(c.label, c.levels[level].label if level >= 0 else "missing or generic", bits[c.name], c.fields)
        for c in recipe.comparisons
        if (level := pair[f"level_{c.name}"]) >= 0 or not (c.topic == "veto" or c.name in _SELDOM)
    ]
    return [Term("Prior", "any two records", prior), *compared, *after]


def _doubt(basis: Basis, bits: list[float]) -> list[Term]:
    mixture, weights = Mixture.of(basis.recipe, basis.model.lookalike_priors), np.array(bits).reshape(-1, 1)
    doubt = float(mixture.doubt(weights)[0])
    if doubt < 0.05:
        return []
    likeliest = basis.recipe.lookalikes[int(mixture.lookalike_odds(2**weights).argmax())]
    return [Term("Look-alikes", f"could be {likeliest.name}", -doubt)]


def _forest(pair: Mapping[str, Any]) -> list[Term]:
    return [Term("Forest", "learnt from decisions", pair["learnt"])] if pair["learnt"] else []
