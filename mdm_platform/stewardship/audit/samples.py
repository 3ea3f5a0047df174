"""Draws a snapshot's sample, and reads its answers from the decisions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

import pyarrow as pa
from pydantic import BaseModel

from mdm_platform.config.project import Project
from mdm_platform.errors import InputError
from mdm_platform.realtime.basis import Basis
from mdm_platform.stewardship.audit.design import Design
from mdm_platform.stewardship.audit.intervals import Interval, Tally, estimate
from mdm_platform.stewardship.audit.population import Population, list_pairs, pairs_at
from mdm_platform.stewardship.decisions import rulings_in_force
from mdm_platform.stewardship.decisions.kinds import Verdict
from mdm_platform.stewardship.decisions.rulings import Rulings, pair_of
from mdm_platform.stewardship.review import Question
from mdm_platform.stewardship.review.questions import side_by_side
from mdm_platform.store import Store
from mdm_platform.store.audits import Audits, Sample, SampledPair

#: With fewer answers the intervals rest more on what is assumed than on what was seen, so none is given.
_FEWEST_ANSWERS = 20


class _Frame(BaseModel):
    """What is stored of a sample beside its pairs."""

    population: Population
    design: Design
    last_decision: int
    """When it was begun."""


@dataclass(frozen=True)
class Audit:
    snapshot: int
    drawn_at: datetime
    drawn: int
    answered: int
    unanswered: list[Question]
    """In the order in which to ask them. They have no probability, which would sway the answer."""
    precision: Interval | None
    """Of the pairs of records that share an entity, the share that should. None until there are enough answers."""
    recall: Interval | None
    """Of the pairs that should share an entity, and that the audit can see, the share that do."""
    unseen: list[str]
    """Sentences on what the figures leave out."""


def draw_sample(
    project: Project, store: Store, entity_name: str, count: int, snapshot: int | None = None
) -> list[Question]:
    """The first `count` unanswered pairs of a snapshot's sample, which grows as needed. Fewer if no more exist."""
    basis, audits = Basis.of(store, store.snapshots.get(snapshot), entity_name), Audits(store.database)
    erasure = store.erasures.last_finished()
    with store.reader(basis.settings.limits) as engine:
        basis.read(engine, "crosswalk", "scored")
        population = list_pairs(engine)
        # Erasure takes this lock too, so a pair that is stored here is not stored behind its back.
        with store.decisions.lock:
            if store.erasures.last_id() != erasure:
                raise InputError("An erasure is under way or unfinished. Let it end, or run `mdm run`, and try again.")
            sample = _sample_of(store, basis, population)
            pairs, rulings = audits.pairs(sample), rulings_in_force(store, project, entity_name)
            design, first = _Frame.model_validate(sample.design).design, pairs[-1].place + 1 if pairs else 0
            # Each snapshot has lots of its own, or a later audit would draw the very pairs that this one mended.
            draws = islice(enumerate(design.draws(f"{store.id} {sample.id}")), first, None)
            while lots := list(islice(draws, max(count - len(_unanswered(pairs, rulings)), 0))):
                found = pairs_at(engine, [(design.strata[stratum].is_merged, place) for _, (stratum, place) in lots])
                new = [SampledPair(turn, lot[0], *pair) for (turn, lot), pair in zip(lots, found, strict=True)]
                audits.add(sample, new)
                pairs += new
    return _unanswered(pairs, rulings)[:count]


def sample_table(project: Project, store: Store, entity_name: str, count: int, snapshot: int | None = None) -> pa.Table:
    """`draw_sample` with each pair's values side by side, and a blank `decision` for `mdm decide --file`."""
    basis = Basis.of(store, store.snapshots.get(snapshot), entity_name)
    questions = draw_sample(project, store, entity_name, count, basis.snapshot.number)
    with store.reader(basis.settings.limits) as engine:
        basis.read(engine, "standardized")
        return side_by_side(engine, basis, questions)


def read_audit(project: Project, store: Store, entity_name: str, snapshot: int | None = None) -> Audit | None:
    """Of that snapshot, or of the latest that was sampled. It needs nothing of the snapshot, which may be pruned."""
    audits = Audits(store.database)
    sample = next((one for one in audits.all(entity_name) if snapshot in (None, one.snapshot)), None)
    if sample is None:
        return None
    frame, pairs = _Frame.model_validate(sample.design), audits.pairs(sample)
    rulings = rulings_in_force(store, project, entity_name)
    answers = Counter(_answers(pairs, rulings, frame.last_decision))
    merged, apart = list[Tally](), list[Tally]()
    for number, stratum in enumerate(frame.design.strata):
        same, different = answers[number, "match"], answers[number, "no-match"]
        tallies, mistakes = (merged, different) if stratum.is_merged else (apart, same)
        tallies.append(Tally(stratum.size, same + different, mistakes))
    is_enough = answers.total() >= min(_FEWEST_ANSWERS, frame.population.merged + frame.population.apart)
    precision, recall = estimate(merged, apart) if is_enough else (None, None)
    if recall and not frame.population.apart and frame.population.uncompared:
        recall = replace(recall, low=0.0)  # No answer could have shown a missed match.
    unanswered = _unanswered(pairs, rulings)
    unseen = list(_unseen(frame.population, len(unanswered)))
    return Audit(sample.snapshot, sample.drawn_at, len(pairs), answers.total(), unanswered, precision, recall, unseen)


def _sample_of(store: Store, basis: Basis, population: Population) -> Sample:
    audits, number = Audits(store.database), basis.snapshot.number
    for sample in audits.all(basis.name):
        if sample.snapshot == number:
            if _Frame.model_validate(sample.design).population != population:
                raise InputError(f"An erasure has changed snapshot {number} since it was sampled. Audit a later one.")
            return sample
    design = Design.of(population.merged, population.apart, population.entities)
    frame = _Frame(population=population, design=design, last_decision=store.decisions.last_id())
    return audits.begin(basis.name, number, frame.model_dump(mode="json"))


def _unanswered(pairs: list[SampledPair], rulings: Rulings) -> list[Question]:
    return [Question(one.left, one.right, None) for one in pairs if rulings.verdict(one.left, one.right) is None]


def _answers(pairs: list[SampledPair], rulings: Rulings, last_decision: int) -> Iterator[tuple[int, Verdict]]:
    """Each answer with its stratum.

    Earlier decisions, and chains of matches, also answer some pairs. Those are no fair sample by themselves, so they
    count only as far into the sample as the steward has come.
    """
    verdicts = [rulings.verdict(one.left, one.right) for one in pairs]
    direct = [rulings.pairs.get(pair_of(one.left, one.right)) for one in pairs]
    reached = max(
        (n for n, ruling in enumerate(direct, 1) if ruling and ruling.entry.sequence > last_decision), default=0
    )
    for number, (one, verdict) in enumerate(zip(pairs, verdicts, strict=True)):
        if verdict:
            yield one.stratum, verdict
        elif number >= reached:
            return


def _unseen(population: Population, unanswered: int) -> Iterator[str]:
    if population.uncompared and not population.apart:
        yield (
            "The run compared no pair that it left apart, as happens with exact rules alone. "
            "So the audit cannot see a missed match, and recall may be anything."
        )
    elif population.uncompared:
        yield (
            f"Recall covers the {population.apart:,} pairs between entities that the run compared. "
            f"The other {population.uncompared:,} pairs were never compared. The audit cannot see a match among them, "
            "so the true recall may be lower."
        )
    if population.unreached:
        yield f"Records that were compared with no other: {population.unreached:,} of {population.records:,}."
    if unanswered:
        yield f"Sampled pairs with no answer: {unanswered:,}. If those are the hard ones, the figures are too good."
    yield "Every answer is taken to be right. Rejected and pending records are not audited."
