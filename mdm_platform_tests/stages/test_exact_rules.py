from datetime import datetime

from mdm_platform.stages.linkage import link
from mdm_platform_tests.support.matching import entity_type, groups, parse, resolve, sets, stage

FIELDS = {"email": "email", "phone": "phone", "tax": "identifier", "name": "person_name"}


def graph(*rules, sources=None, **matching):
    return entity_type("person", FIELDS, sources, matching={"method": "exact", "always_link": [*rules], **matching})


def test_an_identity_graph_follows_emails_phones_and_references(engine, tmp_path):
    entity = graph("email", "phone", sources={"s": {}, "web": {"references": {"crm_id": "s"}}})
    rows = parse("""
        a|ann@fern.org
        b|other@moss.org, ANN@fern.org|(503) 244-1190
        c||503.244.1190
        d|n/a|000-000-0000
        e|n/a|000-000-0000
        web:1
        web:2
        web:3""")
    references = {"s": {"web:1": "c", "web:2": "0", "web:3": "0"}}
    found = resolve(engine, tmp_path, entity, rows, references=references)
    assert found == sets("a b c web:1", "d", "e", "web:2", "web:3")


def test_a_rule_can_combine_fields_and_expire(engine, tmp_path):
    entity = graph({"fields": ["phone", "name"], "within_days": 365})
    rows = parse("""
        a||503-244-1190||Ann Reed
        b||503-244-1190||Ann Reed
        c||503-244-1190||Ann Reed
        d||503-244-1190||Tom Reed""")
    updated = {"a": datetime(2019, 1, 1), "b": datetime(2023, 6, 1)}
    assert resolve(engine, tmp_path, entity, rows, updated=updated) == sets("a", "b c", "d")


def test_never_differ_outranks_a_rule_and_keeps_equal_values_together(engine, tmp_path):
    rows = parse("""
        a|home@fern.org||48213
        b|home@fern.org||90517
        c|home@fern.org||48213""")
    assert resolve(engine, tmp_path, graph("email", never_differ=["tax"]), rows) == sets("a c", "b")


def test_a_switchboard_links_nobody_but_a_large_entity_stays_whole(engine, tmp_path):
    names = ["Ann Reed", "Tom Birch", "Uma Patel", "Leo Costa", "Ida Marsh", "Kai Olsen"]
    rows = [[f"staff{n}", None, "312-726-4400", None, name] for n, name in enumerate(names)]
    rows += [[f"own{n}", None, "503-244-1190", None, "Eve Quill"] for n in range(80)]
    entity = graph("phone")
    stage(engine, entity, rows)
    linkage = link(engine, entity, model=None, scratch=tmp_path)
    assert sorted(map(len, groups(engine, entity, linkage))) == [1] * 6 + [80]
    assert linkage.summary["generic_values"] == {"phone": 1}
