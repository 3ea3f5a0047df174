"""What training measures, and what follows from it."""

import itertools
import random

from benchmarks import vocabulary
from mdm_platform.stages.linkage import link
from mdm_platform_tests.support.matching import entity_type, groups, parse, sets, stage

SYLLABLES = [onset + vowel for onset, vowel in itertools.product(vocabulary.ONSETS, vocabulary.VOWELS)]


def invented(chance, count):
    return ["".join(chance.choices(SYLLABLES, k=3)).title() for _ in range(count)]


def trained(engine, folder, entity, rows):
    stage(engine, entity, rows)
    linkage = link(engine, entity, model=None, scratch=folder)
    return linkage.model, groups(engine, entity, linkage)


def test_a_name_alone_joins_people_only_where_shared_names_exceed_chance(engine, tmp_path):
    chance, entity = random.Random(1), entity_type("person", {"name": "person_name", "email": "email"})
    givens, families = invented(chance, 150), invented(chance, 300)
    names = [f"{chance.choice(givens)} {chance.choice(families)}" for _ in range(700)]
    once = [
        [str(n), name, f"{mailbox}@gmail.com"]
        for n, (name, mailbox) in enumerate(zip(names, invented(chance, 700), strict=True))
    ]
    again = [[f"again{n}", names[n], f"{mailbox}@yahoo.com"] for n, mailbox in enumerate(invented(chance, 400))]

    model, found = trained(engine, tmp_path / "register", entity, once)
    assert len(set(names)) < len(found) == 700
    assert model.findings.shared_names < 3 * model.findings.chance_names

    model, found = trained(engine, tmp_path / "signups", entity, once + again)
    assert sum({str(n), f"again{n}"} in found for n in range(400)) > 370
    assert model.findings.second_values["Email"] > 0.9


def test_an_ending_is_boilerplate_only_if_another_source_leaves_it_off(engine, tmp_path):
    names = invented(random.Random(2), 120)
    rows = [[f"s:{n}", name] for n, name in enumerate(names[:60])]
    rows += [[f"t:{n}", f"{name} Registered Bearer Units"] for n, name in enumerate(names[:60])]
    rows += [[f"t:d{n}", f"{name} Dental"] for n, name in enumerate(names[60:])]
    entity = entity_type("organization", {"name": "organization_name"}, {"s": {}, "t": {}})
    model, found = trained(engine, tmp_path, entity, rows)
    assert model.wording.boilerplate == ["registered bearer units"]
    assert {frozenset({str(n), f"t:{n}"}) for n in range(60)} <= found


def test_words_that_mark_variants_are_learnt_from_the_catalogue(engine, tmp_path):
    lines = invented(random.Random(3), 20)
    rows = [[f"{line}{shade}", f"{line} Wall Paint {shade}"] for line in lines for shade in ("Ochre", "Teal")]
    model, found = trained(engine, tmp_path, entity_type("product", {"title": "title"}), rows)
    assert {"ochre", "teal"} <= set(model.wording.variants) and "paint" not in model.wording.variants
    assert len(found) == 40


def test_a_reference_to_one_company_is_evidence(engine, tmp_path):
    entity = entity_type("person", {"name": "person_name"}, {"s": {"references": {"account": "accounts"}}})
    rows = parse("a|Ilse Varnham\nb|Ilse Varnham\nc|Ilse Varnham")
    stage(engine, entity, rows, references={"accounts": {"a": "7", "b": "7", "c": "8"}})
    link(engine, entity, model=None, scratch=tmp_path)
    same, other, _ = engine.rows("select weight_owner as bits from scored order by left_rid, right_rid")
    assert same["bits"] > 5 and -5 < other["bits"] < 0


def test_middle_names_and_suffixes_count_in_columns_of_their_own(engine, tmp_path):
    fields = {"given": "given_name", "middle": "middle_name", "family": "family_name", "suffix": "name_suffix"}
    rows = parse("""
        a|Otis|Lee|Brannock|Jr.|503-244-1190
        b|Otis|L|Brannock|Jr, PhD|503-244-1190
        c|Otis|Lee|Brannock|Sr|503-244-1190
        d|Ana|Clara|Vidigal||206-624-7700
        e|Ana|Beatriz|Vidigal||206-624-7700""")
    entity = entity_type("person", fields | {"phone": "phone"})
    assert trained(engine, tmp_path, entity, rows)[1] == sets("a b", "c", "d", "e")


def test_identifiers_that_differ_only_in_case_are_two(engine, tmp_path):
    rows = parse("a|0015g00000A01If\nb|0015g00000A01IF\nc|0015g00000A01IfAAJ")
    for number, matching in enumerate([{}, {"method": "exact", "always_link": ["account"]}]):
        entity = entity_type("organization", {"account": "identifier"}, matching=matching)
        assert trained(engine, tmp_path / str(number), entity, rows)[1] == sets("a c", "b")
