import pytest

from mdm_platform.errors import InputError
from mdm_platform_tests.support.golden import entity_type, golden_of, lineage_of, override, record

ADDRESS = {"street": "address", "city": "city", "zip": "postcode"}
NAMES = {"first": "given_name", "last": "family_name", "full": "person_name"}


def field(kind, *rules):
    return {"type": kind, "survivorship": list(rules)}


def values(row, fields):
    return [row[name] for name in fields]


def test_each_rule_picks_its_own_winner(engine):
    rules = {
        "priority": ({"source_priority": ["c", "a"]}, "c:1", "source_priority"),
        "recent": ("most_recent", "a:2", "most_recent"),
        "old": ("oldest", "b:1", "oldest"),
        "frequent": ("most_frequent", "b:2", "most_frequent"),
        "long": ("longest", "a:1", "longest"),
        "short": ("shortest", "a:2", "shortest"),
        "least": ("min", "a:2", "min"),
        "most": ("max", "c:1", "max"),
        "custom": ({"order_by": "abs(custom - 12), source desc"}, "a:1", "order_by"),
    }
    held = {"a:1": ("12.000", 3), "a:2": ("9", 9), "b:1": ("20", 1), "b:2": ("20.0", 5), "c:1": ("100", 4)}
    entity = entity_type({name: field("number", rule) for name, (rule, _, _) in rules.items()})
    records = [record(key, dict.fromkeys(rules, value), day=day) for key, (value, day) in held.items()]
    records[3]["frequent"] = "20"
    golden = golden_of(engine, entity, records)["E"]
    for name, (_, winner, rule) in rules.items():
        assert golden[name] == records[list(held).index(winner)][name]
        assert lineage_of(engine, name) == [(winner, rule)]
    assert golden["source_ids"] == list(held)


def test_valid_beats_invalid_and_anything_beats_a_placeholder(engine):
    entity = entity_type({"email": "email", "note": "passthrough"}, survivorship="most_recent")
    golden = golden_of(
        engine,
        entity,
        [
            record("a:1", email="ann@acme.com", note="call first", day=1),
            record("a:2", email="ann at acme", note="N/A", day=2),
            record("b:1", email="bob at acme", entity="F", day=1),
            record("b:2", email="n/a", note="NA", entity="F", day=2),
            record("c:1", email="n/a", note=" ", entity="G"),
        ],
    )
    assert values(golden["E"], entity.fields) == ["ann@acme.com", "call first"]
    assert values(golden["F"], entity.fields) == ["bob at acme", "NA"]
    assert values(golden["G"], entity.fields) == [None, None]
    assert lineage_of(engine, "email") == [("a:1", "valid")]
    assert lineage_of(engine, "email", "G") == []


def test_validity_can_be_placed_after_another_rule(engine):
    entity = entity_type({"email": field("email", {"source_priority": "b"}, "valid")})
    records = [record("a:1", email="ann@acme.com"), record("b:1", email="ann at acme")]
    assert golden_of(engine, entity, records)["E"]["email"] == "ann at acme"


def test_trust_decays_with_the_gap_between_records(engine):
    entity = entity_type({"note": field("passthrough", {"trust": {"a": 1, "b": 0.25}, "half_life_days": 10})})
    records = [
        record(f"{source}:{gap}", note=source, entity=f"gap {gap}", day=day)
        for gap in (19, 21)
        for source, day in (("a", 0), ("b", gap), ("c", 900))
    ]
    assert {key: row["note"] for key, row in golden_of(engine, entity, records).items()} == {
        "gap 19": "a",
        "gap 21": "b",
    }


def test_an_address_never_mixes_records_although_no_group_is_declared(engine):
    records = [
        record("a:1", street="1 Old Rd", city="Salem", zip="97301", day=1),
        record("a:2", street="2 New St", city="Austin", day=2),
        record("a:3", city="Denver", day=3),
    ]
    assert values(golden_of(engine, entity_type(ADDRESS), records)["E"], ADDRESS) == ["2 New St", "Austin", None]
    assert lineage_of(engine, "zip") == []


def test_a_second_address_and_a_position_each_survive_on_their_own(engine):
    fields = {"billing_city": "city", "ShippingCity": "city", "lat": "latitude", "lon": "longitude"}
    records = [
        record("a:1", billing_city="Salem", lat="44.9", lon="-123.1", day=1),
        record("a:2", ShippingCity="Austin", lat="30.2", day=0),
    ]
    assert values(golden_of(engine, entity_type(fields), records)["E"], fields) == ["Salem", "Austin", "44.9", "-123.1"]


def test_an_unlabelled_city_belongs_to_the_labelled_street_but_a_birthplace_does_not(engine):
    fields = {"home_address": "address", "city": "city", "birth_country": "country"}
    records = [
        record("a:1", home_address="1 Old Rd", city="Salem", birth_country="Peru", day=1),
        record("a:2", home_address="2 New St", day=2),
    ]
    assert values(golden_of(engine, entity_type(fields), records)["E"], fields) == ["2 New St", None, "Peru"]


def test_a_record_on_which_an_ordering_fails_comes_last(engine):
    entity = entity_type({"level": field("passthrough", {"order_by": "level::int desc"})})
    records = [record("a:1", level="high"), record("a:2", level="9"), record("a:3", level="10")]
    assert golden_of(engine, entity, records)["E"]["level"] == "10"


def test_both_spellings_of_a_name_follow_one_vote(engine):
    records = [
        record("a:1", first="Nadia", last="Rahmn", day=5),
        record("a:2", first="Nadia", last="Rahman"),
        record("b:1", full="N. Rahman", day=9),
        record("b:2", full="NADIA RAHMAN"),
        record("b:3", full="Rahman, Nadia"),
    ]
    assert values(golden_of(engine, entity_type(NAMES), records)["E"], NAMES) == ["Nadia", "Rahman", "Rahman, Nadia"]


def test_a_swapped_name_is_not_mixed_but_a_missing_part_is_filled(engine):
    records = [
        record("a:1", first="Kim", last="Alexander"),
        record("a:2", first="Alexander", last="Kim"),
        record("b:1", first="Omar", entity="F"),
        record("b:2", last="Haddad", entity="F"),
    ]
    golden = golden_of(engine, entity_type(NAMES), records)
    assert values(golden["E"], NAMES) == ["Kim", "Alexander", None]
    assert values(golden["F"], NAMES) == ["Omar", "Haddad", None]


def test_collect_lists_each_distinct_value_once_and_best_first(engine):
    entity = entity_type({"phone": field("phone", "collect", "most_recent")})
    records = [
        record("a:1", phone="(503) 555-0101", day=1),
        record("a:2", phone="503-555-0101", day=2),
        record("a:3", phone="503-555-0101 x12", day=0),
        record("a:4", phone="212-555-0102", day=3),
        record("a:5", phone="000-000-0000", day=4),
        record("b:1", phone="212-555-0103", entity="F"),
        record("c:1", entity="G"),
    ]
    golden = golden_of(engine, entity, records)
    assert golden["E"]["phone"] == ["212-555-0102", "503-555-0101", "503-555-0101 x12"]
    assert (golden["F"]["phone"], golden["G"]["phone"]) == (["212-555-0103"], None)
    assert lineage_of(engine, "phone") == [("a:2", "collect"), ("a:3", "collect"), ("a:4", "collect")]


def test_a_collected_group_is_a_list_of_structs_beside_its_best_record(engine):
    entity = entity_type(ADDRESS, groups={"homes": {"fields": list(ADDRESS), "survivorship": "collect"}})
    records = [
        record("a:1", street="1 Old Road", city="Salem", zip="97301", day=0),
        record("a:2", street="1 Old Rd", city="Salem", zip="97301", day=1),
        record("a:3", street="2 New St", day=2),
    ]
    golden = golden_of(engine, entity, records)["E"]
    assert golden["homes"] == [
        {"street": "2 New St", "city": None, "zip": None},
        {"street": "1 Old Rd", "city": "Salem", "zip": "97301"},
    ]
    assert values(golden, ADDRESS) == ["2 New St", None, None]


def test_a_sum_is_exact_and_names_every_supplier(engine):
    entity = entity_type({"spend": field("number", "sum")})
    amounts = {"E": ["0.1", "0.2", "n/a"], "F": ["1,000.00", "200"], "G": ["5", "-5"], "H": [None]}
    records = [
        record(f"a:{key}{place}", spend=amount, entity=key)
        for key, held in amounts.items()
        for place, amount in enumerate(held)
    ]
    golden = golden_of(engine, entity, records)
    assert [golden[key]["spend"] for key in amounts] == ["0.3", "1200", "0", None]
    assert lineage_of(engine, "spend") == [("a:E0", "sum"), ("a:E1", "sum")]


def test_a_sum_refuses_a_passthrough_value_that_it_would_have_to_leave_out(engine):
    entity = entity_type({"spend": field("passthrough", "sum")})
    records = [record("a:1", spend="n/a"), record("a:2", spend="5"), record("b:1", spend="1,200")]
    with pytest.raises(InputError, match="b:1"):
        golden_of(engine, entity, records)


def test_the_latest_primary_is_preferred_wherever_it_has_a_value(engine):
    entity = entity_type({"x": "passthrough", "y": "passthrough"})
    records = [record("a:1", x="a", y="a", day=9), record("b:1", x="b", y="b"), record("c:1", x="c")]
    assert values(golden_of(engine, entity, records, primaries=["b:1", "c:1"])["E"], "xy") == ["c", "b"]
    assert lineage_of(engine, "x") == [("c:1", "primary")]


def test_overrides_replace_blank_and_lapse(engine):
    entity = entity_type(
        dict.fromkeys(["kept", "blanked", "lapsed"], "passthrough") | {"tags": field("passthrough", "collect")}
    )
    records = [record("a:1", dict.fromkeys(entity.fields, "now")), record("a:2", tags="too")]
    overrides = [
        override("a:1", "kept", "first", sequence=1),
        override("a:2", "kept", "second", sequence=2, until="now"),
        override("a:1", "blanked", None),
        override("a:1", "lapsed", "earlier", sequence=1),
        override("a:1", "lapsed", "later", sequence=2, until="before"),
        override("a:1", "tags", "one", until="now; too"),
        override("a:9", "kept", "of a deleted record", sequence=9),
        override("a:1", "removed_field", "unused"),
    ]
    golden = golden_of(engine, entity, records, overrides=overrides)["E"]
    assert values(golden, entity.fields) == ["second", None, "now", ["one"]]
    assert lineage_of(engine, "kept") == [(None, "override")]
    assert lineage_of(engine, "lapsed") == [("a:1", "only_value")]
    assert engine.scalar("select replaced from lineage where field = 'kept'") == "now"


@pytest.mark.parametrize("rules", [[], ["collect"]])
def test_fields_may_be_named_like_sql_words_and_working_columns(engine, rules):
    names = ["group", "field", "rule", "value", "value_0", "score_1", "place", "members", "golden", "best", "firsts"]
    entity = entity_type({name: field("passthrough", *rules) for name in names})
    records = [record("a:1", dict.fromkeys(names, "it's")), record("a:2"), record("b:1", entity="F")]
    golden = golden_of(engine, entity, records, overrides=[override("b:1", "field", "set")])
    assert values(golden["E"], names) == [["it's"] if rules else "it's"] * len(names)
    assert engine.count("lineage") == len(names) + 1


def test_no_records_give_empty_tables(engine):
    assert golden_of(engine, entity_type(NAMES | ADDRESS), []) == {}
    assert engine.count("lineage") == 0


def test_each_of_many_fields_has_its_value_and_its_lineage(engine):
    fields = [f"note_{number}" for number in range(15)]
    records = [
        record("a:1", {field: f"old {field}" for field in fields[1:]}),
        record("b:1", {field: f"new {field}" for field in fields[2::2]}, day=1),
        record("c:1", {field: field for field in fields[1:]}, entity="F"),
    ]
    golden = golden_of(engine, entity_type(dict.fromkeys(fields, "passthrough")), records)
    assert [golden["E"][field] for field in ("note_0", "note_13", "note_14")] == [None, "old note_13", "new note_14"]
    assert [lineage_of(engine, field) for field in ("note_0", "note_13", "note_14")] == [
        [],
        [("a:1", "only_value")],
        [("b:1", "most_recent")],
    ]
    assert lineage_of(engine, "note_14", "F") == [("c:1", "only_value")]
    assert engine.count("lineage") == 28
