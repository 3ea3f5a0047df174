"""A recipe says how one entity type's records are compared, before any weight is learnt from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel

#: What a comparison is about. Look-alikes are described by the topics that they have in common.
Topic = Literal[
    "given", "middle", "family", "name", "wording", "birth", "email", "phone", "website", "identifier",
    "street", "spot", "area", "employer", "detail", "veto", "own",
]  # fmt: skip


class Wording(BaseModel):
    """What a model has learnt about the words of names. Each is in many names, and so is nobody's own."""

    boilerplate: list[str] = []
    """Endings that a source adds to its names, and that are left out of comparisons."""
    variants: list[str] = []
    """Words that tell a product's variants apart."""


@dataclass(frozen=True)
class Level:
    """One outcome of a comparison. Its numbers come from the priors."""

    label: str
    condition: str
    """SQL over the features of two records, suffixed `_l` and `_r`. The first level that holds applies."""
    frequency_of: str | None = None
    """A feature whose term frequency replaces u where it is higher, so that common values count for less."""
    exact: bool = False
    """The level means that `frequency_of` is equal, so u is the frequency of a rare value."""
    step: bool = False
    """The level is one of a scale, listed from least to most alike."""
    fixed_u: bool = False
    """Look-alikes reach this level far more often than random pairs do, so u is not taken from those."""
    m: float = 0.5
    """Its expected share of matches."""
    u: float = 0.5
    """Its expected share of random pairs."""
    fixed: bool = False
    """The level depends on other comparisons, so its weight cannot be learnt as if it stood alone."""

    def expecting(self, prior: float | Sequence[float]) -> "Level":
        """A prior is m and u, or a fixed weight in bits."""
        if isinstance(prior, Sequence):
            return replace(self, m=prior[0], u=prior[1])
        return replace(self, m=2.0 ** min(prior, 0) / 2, u=2.0 ** min(-prior, 0) / 2, fixed=True, frequency_of=None)


@dataclass(frozen=True)
class Comparison:
    """One piece of evidence. Correlated fields share a comparison, so that they count once."""

    name: str
    label: str
    topic: Topic
    fields: tuple[str, ...]
    missing: str
    """SQL that holds when there is nothing to compare, which is no evidence either way."""
    levels: tuple[Level, ...]
    """The last one's condition is ELSE."""
    limit: float = 30
    """The most bits that a level may be learnt to weigh, for or against."""
    similarity: str | None = None
    """For graded levels, the measure in 0..1 that they cut into equal steps, lowest first."""

    @property
    def conditions(self) -> list[str]:
        return [self.missing, *(level.condition for level in self.levels)]


@dataclass(frozen=True)
class Lookalike:
    """A way in which two different entities come to have much in common, such as living together."""

    name: str
    shares: dict[Topic, float]
    """The chance that they share each topic as a match would. On other topics they are like strangers."""
    rate: float
    """Expected pairs of this sort for each matching pair."""
    least: float
    most: float
    """Bounds on the learnt rate, as the data alone cannot always tell look-alikes from sloppy matches."""
    among: str | None = None
    """An earlier sort of which this is a special case. The bounds are then shares of that sort's rate."""
    needs: Sequence[Topic] = ()
    """It can only be confused with a match where one of these is compared."""
    by_name: bool = False
    """It shares a whole name, so the data can show how many such pairs there are."""


@dataclass(frozen=True)
class Key:
    """A blocking key: records that share its value become candidates."""

    name: str
    sql: str
    """Over a record's features. Null gives no key."""
    many: bool = False
    """The SQL gives a list of values."""
    strength: Literal["strong", "plain", "weak"] = "plain"
    """Over-full blocks of strong keys are refined, and others dropped. Large data does without weak keys."""
    once_per: str | None = None
    """Only the first few records with each value of this feature take part."""
    pool: str | None = None
    """Keys in one pool share their values: a first email meets another record's second."""


@dataclass(frozen=True)
class Cosine:
    """The cosine of two records' vectors."""

    name: str
    vector: str
    lenience: float = 0
    """At 1, a vector that lies within the other scores 1."""
    when: str = "true"
    """SQL for the pairs that are worth measuring. A level must not read the measure of any other pair."""

    @property
    def sql(self) -> str:
        return f"{self.name}_cosine_r"


@dataclass(frozen=True)
class Alignment:
    """What is left over when two records' words are aligned."""

    name: str
    words: str
    """A feature that lists words."""
    weighed: bool = False
    """The words are weighed by their rarity in the data."""
    marked: Sequence[str] = ()
    """Words that are counted apart when they are left over."""
    only_if: Cosine | None = None
    """Pairs that are hardly alike by this earlier measure are not aligned, and count as having no words."""
    when: str = "true"

    def __getitem__(self, part: str) -> str:
        """SQL for one of `alignment.LEFTOVERS`."""
        return f"{self.name}_{part}_r"


Measure = Cosine | Alignment


@dataclass
class Recipe:
    priors: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    features: dict[str, str] = field(default_factory=dict)
    """SQL over a standardized record, by feature name."""
    identifying: dict[str, str | None] = field(default_factory=dict)
    """Features that should point to one entity, each with the feature that lists several values, if any."""
    shared: list[str] = field(default_factory=list)
    """Features whose frequency counts each `holder` once, so that a large entity's own value does not seem common."""
    dates: list[str] = field(default_factory=list)
    """Features that are searched for filler dates."""
    name_forms: list[str] = field(default_factory=list)
    """Features that get `_sound`, sorted `_letters` and, for `given`, `_roots`: the names it may be short for."""
    vectors: dict[str, str] = field(default_factory=dict)
    """SQL for lists of tokens, which become `_codes`: a vector weighted by rarity."""
    measures: list[Measure] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    anchors: dict[str, str] = field(default_factory=dict)
    """Coarse values that are too common to be keys alone, and are combined in twos."""
    lookalikes: list[Lookalike] = field(default_factory=list)
    exclusive: list[str] = field(default_factory=list)
    """SQL over a standardized record for values of which an entity can hold only one."""

    def compare(self, table: str, comparison: Comparison) -> None:
        """Add a comparison, with the numbers of a table of priors. A level that has no entry there is left out."""
        priors = self.priors.get(table, {})
        levels = [level.expecting(priors[level.label]) for level in comparison.levels if level.label in priors]
        if levels and levels[-1].condition != "ELSE":
            levels.append(Level("otherwise", "ELSE").expecting(0))
        if len(levels) > 1:
            self.comparisons.append(replace(comparison, levels=(*levels,), limit=priors.get("limit", comparison.limit)))

    def has(self, *features: str) -> bool:
        return all(feature in self.features for feature in features)

    def keep(self, comparisons: Iterable[Comparison]) -> None:
        """Leave only these comparisons, and the measures that they read."""
        self.comparisons = list(comparisons)
        read = " ".join(sql for comparison in self.comparisons for sql in comparison.conditions)
        self.measures = [measure for measure in self.measures if f"{measure.name}_" in read]

    @property
    def counted(self) -> list[str]:
        """Features whose term frequencies are used."""
        return sorted({level.frequency_of for c in self.comparisons for level in c.levels if level.frequency_of})

    @property
    def weighed_words(self) -> list[str]:
        """Features that get `_weights`: the rarity of each of their words."""
        return [measure.words for measure in self.measures if isinstance(measure, Alignment) and measure.weighed]

    @property
    def order(self) -> list[str]:
        """Features by which the records of one entity sort side by side."""
        return [f for f in ("sort_name", "birth", "building", "postcode", *self.identifying) if f in self.features]

    @property
    def graded(self) -> Comparison | None:
        return next((comparison for comparison in self.comparisons if comparison.similarity), None)
