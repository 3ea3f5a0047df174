import itertools
import random

import pytest

from mdm_platform.stages.linkage import link
from mdm_platform_tests.support.matching import entity_type, groups, parse, sets, stage

FIELDS = {"name": "person_name", "email": "email", "phone": "phone", "born": "date"}
ANN = "Annika Reedwell|annika@fern.org|503-244-1190|1980-04-12"
TOM = "Tomas Birchall|tomas@moss.org|206-624-7700|1966-09-30"


@pytest.fixture
def cluster_with(engine, tmp_path):
    def prepare(text, sources=None):
        entity = entity_type("person", FIELDS, sources)
        stage(engine, entity, parse(text))
        linkage = link(engine, entity, model=None, scratch=tmp_path)
        return lambda *decisions: groups(engine, entity, linkage, decisions)

    return prepare


def test_one_record_that_resembles_two_clusters_does_not_join_them(cluster_with):
    other = "Annika Reedwell|areedwell@oak.org|919-828-7745|1951-11-02"
    found = cluster_with(
        f"a|{ANN}\nb|{ANN}\nc|{other}\nd|{other}\nbridge|Annika Reedwell|annika@fern.org|919-828-7745"
    )()
    assert {group - {"bridge"} for group in found} - {frozenset()} == sets("a b", "c d")


def test_a_unique_source_gives_one_record_unless_a_steward_says_otherwise(cluster_with):
    decide = cluster_with(
        f"crm:1|{ANN}\ncrm:2|{ANN}\nx|{ANN}\ncrm:3|{TOM}\ny|{TOM}", {"s": {}, "crm": {"unique": True}}
    )
    assert decide() == sets("crm:1", "crm:2", "x", "crm:3 y")
    assert frozenset({"crm:1", "crm:2"}) <= next(g for g in decide(("crm:1", "crm:2", "match")) if "crm:1" in g)


def test_decisions_outrank_the_model(cluster_with):
    decide = cluster_with("\n".join([*(f"{id}|{ANN}" for id in "abc"), *(f"{id}|{TOM}" for id in "xyz")]))
    assert decide(("a", "x", "match")) == sets("a b c x y z")
    assert decide(("a", "x", "match"), ("a", "b", "no-match"), ("a", "c", "no-match")) == sets("b c", "a x y z")

    chance = random.Random(5)
    for _ in range(4):
        side = {record: chance.randrange(3) for record in "abcxyz"}
        pairs = chance.sample(list(itertools.combinations("abcxyz", 2)), 5)
        entity_of = {
            r: g for g in decide(*((a, b, "match" if side[a] == side[b] else "no-match") for a, b in pairs)) for r in g
        }
        assert [entity_of[a] == entity_of[b] for a, b in pairs] == [side[a] == side[b] for a, b in pairs]


def test_no_cluster_is_made_that_its_check_would_reject(engine, tmp_path):
    rows = parse("""
        a|Annika Reedwell|annika@fern.org|503-244-1190|1980-04-12
        b|Annika Reedwell|annika@fern.org|503-244-1190|1980-04-12
        c|Annika Reedwell|annika@fern.org|206-624-7700|1980-04-12
        d|A. Reedwell||206-624-7700|1980-04-12""")
    stage(engine, entity_type("person", FIELDS), rows)
    linkage = link(engine, entity_type("person", FIELDS), model=None, scratch=tmp_path)
    # One pair in six opposes the cluster, while the pooled evidence still favours it.
    opposed = "case when left_rid = 1 and right_rid = 4 then -11 else greatest(weight, 12) end as weight"
    columns = [opposed if column == "weight" else column for column in engine.schema("scored").names]
    engine.create("scored", f"select {', '.join(columns)} from scored")

    assert groups(engine, entity_type("person", FIELDS), linkage) == sets("a b c d")
    assert engine.scalar("select max(disagreement) from cluster_health") > 0.1
    assert len(groups(engine, entity_type("person", FIELDS, quality={"max_disagreement": 0.1}), linkage)) == 2
