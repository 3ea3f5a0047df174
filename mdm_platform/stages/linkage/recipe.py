"""A recipe says how one entity type's records are compared, before anything is learnt from them."""

from dataclasses import dataclass, field
from typing import Literal

#: What a comparison is about. Look-alikes are described by the topics that they have in common.
Topic = Literal[
    "given", "middle", "family", "name", "birth", "email", "phone", "website", "identifier",
    "street", "area", "employer", "detail", "veto",
]  # fmt: skip


@dataclass(frozen=True)
class Level:
    """One outcome of a comparison, with its expected share of matches (m) and of random pairs (u)."""

    label: str
    condition: str
    """SQL over the features of two records, suffixed `_l` and `_r`. The first level that holds applies."""
    m: float
    u: float
    frequency_of: str | None = None
    """A feature whose term frequency replaces u where it is higher, so that common values count for less."""
    exact: bool = False
    """The level means that `frequency_of` is equal, so u is the frequency of a rare value."""
    step: bool = False
    """The level is one of a scale, listed from least to most alike."""
    fixed_u: bool = False
    """Look-alikes reach this level far more often than random pairs do, so u is not taken from those."""
    fixed: bool = False
    """The level depends on other comparisons, so its weight cannot be learnt as if it stood alone."""


def fixed_level(label: str, condition: str, weight: float) -> Level:
    return Level(label, condition, m=2.0 ** min(weight, 0) / 2, u=2.0 ** min(-weight, 0) / 2, fixed=True)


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
    """For graded levels, the SQL measure in 0..1 that they cut into equal steps, lowest first."""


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


@dataclass
class Recipe:
    features: dict[str, str] = field(default_factory=dict)
    """SQL over a standardized record, by feature name."""
    identifying: dict[str, str | None] = field(default_factory=dict)
    """Features that should point to one entity, each with the feature that lists several values, if any."""
    dates: list[str] = field(default_factory=list)
    """Features that are searched for filler dates."""
    name_forms: list[str] = field(default_factory=list)
    """Features that get `_sound`, sorted `_letters` and, for `given`, `_roots`: the names it may be short for."""
    vectors: dict[str, str] = field(default_factory=dict)
    """SQL for lists of tokens, which become `_codes` and `_norm`: a vector weighted by rarity."""
    comparisons: list[Comparison] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    anchors: dict[str, str] = field(default_factory=dict)
    """Coarse values that are too common to be keys alone, and are combined in twos."""
    lookalikes: list[Lookalike] = field(default_factory=list)
    exclusive: list[str] = field(default_factory=list)
    """SQL over a standardized record for values of which an entity can hold only one."""

    @property
    def order(self) -> list[str]:
        """Features by which the records of one entity sort side by side."""
        return [f for f in ("sort_name", "birth", "building", "postcode", *self.identifying) if f in self.features]

    @property
    def graded(self) -> Comparison | None:
        return next((comparison for comparison in self.comparisons if comparison.similarity), None)
