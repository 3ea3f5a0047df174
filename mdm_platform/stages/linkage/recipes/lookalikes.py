"""The different entities that each kind is most easily confused with."""

from mdm_platform.config.fields import Kind
from mdm_platform.stages.linkage.recipe import Lookalike, Topic

_HOME: dict[Topic, float] = {"street": 1, "area": 1, "phone": 0.4, "email": 0.08, "detail": 0.3, "employer": 0.1}

_PEOPLE = [
    Lookalike("household", {**_HOME, "family": 0.8}, rate=0.3, least=0.002, most=20),
    Lookalike(
        "twins",
        {**_HOME, "family": 1, "birth": 1, "detail": 0.6, "phone": 0.6, "email": 0.4},
        rate=0.04,
        least=0.1,
        most=0.15,
        among="household",
    ),
    Lookalike(
        "parent and child",
        {**_HOME, "family": 1, "given": 1, "middle": 0.3},
        rate=0.05,
        least=0.05,
        most=0.3,
        among="household",
    ),
    Lookalike(
        "colleagues",
        {"employer": 1, "website": 1, "phone": 0.3, "street": 0.3, "area": 0.8, "email": 0.02, "detail": 0.3},
        rate=0.3,
        least=0.002,
        most=100,
    ),
    Lookalike("namesakes", {"given": 1, "family": 1, "area": 0.3}, rate=1.5, least=0.05, most=2),
]

_PREMISES: dict[Topic, float] = {"street": 1, "area": 1, "phone": 0.2, "website": 0.05, "email": 0.05, "detail": 0.2}

_LOOKALIKES: dict[Kind, list[Lookalike]] = {
    "person": _PEOPLE,
    "organization": [
        Lookalike("neighbours", _PREMISES, rate=0.3, least=0.05, most=1),
        Lookalike("namesakes", {"name": 1, "area": 0.3}, rate=0.3, least=0.005, most=0.02),
    ],
    "location": [
        Lookalike("neighbours", _PREMISES, rate=0.1, least=0.02, most=0.1),
        Lookalike(
            "branches",
            {"name": 1, "website": 1, "email": 0.5, "phone": 0.15, "area": 0.3, "detail": 0.8, "employer": 1},
            rate=0.3,
            least=0.05,
            most=2,
        ),
    ],
    "product": [],
}


def lookalikes_of(kind: Kind, topics: set[Topic]) -> list[Lookalike]:
    """Those whose defining topics are compared at all."""
    return [
        lookalike
        for lookalike in _LOOKALIKES[kind]
        if any(lookalike.shares.get(topic, 0) >= 0.3 for topic in topics - {"detail"})
    ]
