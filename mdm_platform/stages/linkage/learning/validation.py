"""Adopts a forest only if the decisions can teach one, and it predicts those that it has not seen better."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdm_platform.stages.linkage.learning.fitting import Examples, fit
from mdm_platform.stages.linkage.learning.forest import Forest
from mdm_platform.stages.linkage.mixture import Floats

_LEAST_ANSWERS = 20
_LEAST_OF_EACH = 3
_FOLDS = 5

#: In bits. A forest that loses more can still beat overconfident weights, but only by doubting right and wrong alike.
_COIN_LOSS = 1

#: Decisions that overrule the model this often, both ways, were picked because it was wrong.
_CORRECTIONS = 2 / 3


class Lesson(NamedTuple):
    forest: Forest | None
    note: str


def lesson_of(examples: Examples, groups: NDArray[np.int64]) -> Lesson:
    """Answers of one group are near copies, and share a fold.

    The forest has to beat the weights by more than a standard error, so that luck alone seldom gets it adopted.
    """
    answers = examples.where(examples.answered)
    if objection := _objection(answers):
        return Lesson(None, f"No forest was fitted: {objection} `mdm review` lists the pairs that teach most.")
    without = _losses(answers.margins, answers.matches)
    with_forest = _losses(_held_out(examples, groups), answers.matches)
    gains = without - with_forest
    figures = (
        f"in cross-validation on {len(gains):,} decisions, "
        f"its log loss was {with_forest.mean():.2f} bits against {without.mean():.2f} without it."
    )
    if gains.mean() <= gains.std() / math.sqrt(len(gains)):
        return Lesson(None, f"A forest was not clearly better, and was not adopted: {figures}")
    if with_forest.mean() >= _COIN_LOSS:
        return Lesson(None, f"A forest did no better than a coin, and was not adopted: {figures}")
    return Lesson(fit(examples), f"A forest was adopted: {figures}")


def _objection(answers: Examples) -> str | None:
    matches, others = answers.margins[answers.matches], answers.margins[~answers.matches]
    if len(answers.margins) < _LEAST_ANSWERS or min(len(matches), len(others)) < _LEAST_OF_EACH:
        return (
            f"it needs {_LEAST_ANSWERS} decisions on doubtful pairs, at least {_LEAST_OF_EACH} of each answer, "
            f"and has {len(matches)} match and {len(others)} no-match."
        )
    if min(np.mean(matches < 0), np.mean(others >= 0)) > _CORRECTIONS:
        return "the decisions nearly all overrule the model, so they do not show where it is right."
    return None


def _held_out(examples: Examples, groups: NDArray[np.int64]) -> Floats:
    """Each answer's margin, as corrected by a forest that was grown without its fold."""
    answered, margins = examples.answered, examples.margins.copy()
    folds = np.full(len(margins), -1)
    folds[answered] = np.unique(groups[answered], return_inverse=True)[1] % _FOLDS
    for fold in np.unique(folds[answered]):
        if (others := folds != fold)[answered].any():
            margins[~others] += fit(examples.where(others)).corrections(examples.inputs[~others])
    return margins[answered]


def _losses(margins: Floats, matches: NDArray[np.bool_]) -> Floats:
    return np.asarray(np.logaddexp2(0, np.where(matches, -margins, margins)))
