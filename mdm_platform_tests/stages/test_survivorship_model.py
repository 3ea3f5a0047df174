"""Survivorship against a plain Python model, on random records and random chains of rules."""

import random
from collections import defaultdict
from fractions import Fraction

import pytest

from mdm_platform_tests.support.golden import SOURCES, entity_type, golden_of, record

#: Each spelling of an email, with the address that it stands for and whether that is valid.
EMAILS = {
    "ann@acme.com": ("ann", True),
    "Ann@Acme.com": ("ann", True),
    "annabel@acme.com": ("annabel", True),
    "bo@acme.com": ("bo", True),
    "ann@@acme": ("ann@@acme", False),
}
PRIORITY = {"source_priority": ["c", "a"]}
TRUST = {"trust": {"a": 1, "b": 0.5}, "half_life_days": 1}
RULES = ["most_recent", "oldest", "most_frequent", "longest", "shortest", "valid", PRIORITY, TRUST]


def merit(rule, row, field, rivals):
    """Higher is better."""
    address, valid = EMAILS[row[field]]
    if rule == PRIORITY:
        return {"c": 2, "a": 1}.get(row["source"], 0)
    if rule == TRUST:
        return Fraction(TRUST["trust"].get(row["source"], 0)) / 2 ** (100 - row["_day"])
    return {
        "valid": valid,
        "most_recent": row["_day"],
        "oldest": -row["_day"],
        "most_frequent": sum(EMAILS[rival[field]][0] == address for rival in rivals),
        "longest": len(row[field]),
        "shortest": -len(row[field]),
    }[rule]


def winner(members, field, rules, primaries):
    rivals = [row for row in members if row[field] in EMAILS]
    chain = [*([] if "valid" in rules else ["valid"]), *rules, "most_recent", "most_frequent"]

    def standing(row):
        chosen = primaries.index(key_of(row)) if key_of(row) in primaries else -1
        return [chosen, *(merit(rule, row, field, rivals) for rule in chain)]

    # Of equals, max returns the first, which is the oldest record.
    return max(rivals, key=standing, default=None)


def key_of(row):
    return f"{row['source']}:{row['source_id']}"


@pytest.mark.parametrize("seed", range(4))
def test_golden_and_lineage_follow_the_model(engine, seed):
    chance = random.Random(seed)
    chains = {f"email_{number}": chance.sample(RULES, chance.randint(0, 3)) for number in range(6)}
    records = [
        record(
            f"{chance.choice(SOURCES)}:{number}",
            {field: chance.choice([*EMAILS, "n/a", None]) for field in chains},
            entity=f"E{chance.randrange(120)}",
            day=chance.randrange(4),
        )
        for number in range(400)
    ]
    primaries = [key_of(row) for row in chance.sample(records, 40)]
    entity = entity_type({field: {"type": "email", "survivorship": rules} for field, rules in chains.items()})

    golden = golden_of(engine, entity, records, primaries=primaries)

    entities = defaultdict(list)
    for row in records:
        entities[row["entity_id"]].append(row)
    expected, suppliers = {}, []
    for entity_id, members in entities.items():
        winners = {field: winner(members, field, rules, primaries) for field, rules in chains.items()}
        expected[entity_id] = {field: row and row[field] for field, row in winners.items()}
        expected[entity_id] |= {"entity_id": entity_id, "source_ids": sorted(map(key_of, members))}
        suppliers += [(entity_id, field, key_of(row)) for field, row in winners.items() if row]
    assert golden == expected
    lineage = engine.rows("select * from lineage")
    assert sorted((row["entity_id"], row["field"], key_of(row)) for row in lineage) == sorted(suppliers)
