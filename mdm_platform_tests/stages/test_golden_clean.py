"""`golden_clean`: each golden value, typed and in one format."""

from datetime import date

import pytest

from mdm_platform.stages.survivorship import survive
from mdm_platform.standardizers.written_names import join_name, split_name
from mdm_platform_tests.support.golden import entity_type, golden_of, lineage_of, override, prepare, record

NAMES = {"name": "person_name", "first": "given_name", "last": "family_name"}

#: For each type, what a source wrote and what it becomes.
FORMATS = {
    "date": {"Feb 3, 1988": date(1988, 2, 3), "02/03/1988": date(1988, 2, 3), "1988": None, "1990-02-30": None},
    "number": {"$1,234.50": 1234.5, "(12)": -12.0, "lots": None},
    "latitude": {"33°51'36\" S": -33.86},
    "boolean": {"Y": True, "0": False, "maybe": None},
    "phone": {"(503) 244-7180 x12": "+15032447180", "+39 02 1234 5678": "+390212345678", "244-7180": None},
    "country": {"United States": "US", "U.S.A.": "US", "Allemagne": "DE", "中国": "CN", "UK": "GB", "TX": None},
    "postcode": {"2116": "02116", "02116-1140": "02116", "sw1a1aa": "SW1A 1AA", "k1a0b1": "K1A 0B1"},
    "email": {"Ann <Ann.Lee+shop@GMail.com>": "ann.lee+shop@gmail.com", "ann@fernhill": None},
    "website": {"HTTPS://www.Fernhill.com/": "fernhill.com", "shop.fernhill.co.uk/Tea": "shop.fernhill.co.uk/Tea"},
    "organization_name": {" Müller & Söhne GmbH ": "Müller & Söhne GmbH"},
    "passthrough": {" As It Was ": " As It Was "},
}


def clean_of(engine, fields, records, **settings):
    decisions = {"overrides": settings.pop("overrides", ())}
    return golden_of(engine, entity_type(fields, **settings), records, "golden_clean", **decisions)


def test_each_type_has_one_format_for_lone_records_merged_ones_and_stewards_values(engine):
    cases = [
        (kind, written, expected) for kind, spellings in FORMATS.items() for written, expected in spellings.items()
    ]
    records, overrides = [], []
    for number, (kind, written, _) in enumerate(cases):
        records += [record(f"a:{number}", {kind: written}, entity=f"lone {number}")]
        records += [record(f"b:{number}-{copy}", {kind: written}, entity=f"merged {number}") for copy in (1, 2)]
        records += [record(f"c:{number}", entity=f"typed {number}")]
        overrides += [override(f"c:{number}", kind, written)]
    clean = clean_of(engine, {kind: kind for kind in FORMATS}, records, overrides=overrides)
    for origin in ("lone", "merged", "typed"):
        assert [(*case[:2], clean[f"{origin} {number}"][case[0]]) for number, case in enumerate(cases)] == cases
    assert engine.schema("golden_clean").names == engine.schema("golden").names


def test_a_value_is_formatted_by_the_country_of_the_record_that_gave_it(engine):
    fields = {"phone": "phone", "zip": "postcode", "country": "country"}
    records = [
        record("a:1", phone="(503) 244-7180", zip="97219", country="US", day=0),
        record("b:1", phone="030 901820", zip="1067", country="Germany", day=2000),
        record("a:2", zip="1012ab", country="NL", entity="F"),
    ]
    clean = clean_of(engine, fields, records, overrides=[override("a:2", "phone", "020 624 1111")])
    assert [clean["E"][field] for field in fields] == ["+4930901820", "01067", "DE"]
    assert [clean["F"][field] for field in fields] == ["+31206241111", "1012 AB", "NL"]


def test_lists_sums_and_groups_are_typed_too(engine):
    fields = {
        "phones": {"type": "phone", "survivorship": "collect"},
        "spend": {"type": "number", "survivorship": "sum"},
        "since": "date",
        "country": "country",
    }
    records = [
        record("a:1", phones="503.244.7180", spend="$1,000.10", since="1/2/2020", country="usa"),
        record("b:1", phones="244-7180", spend="2.20"),
    ]
    groups = {"stays": {"fields": ["since", "country"], "survivorship": "collect"}}
    clean = clean_of(engine, fields, records, groups=groups)["E"]
    assert (clean["phones"], clean["spend"]) == (["+15032447180"], 1002.3)
    assert clean["stays"] == [{"since": date(2020, 1, 2), "country": "US"}]


def test_golden_keeps_the_sources_text_where_golden_clean_has_the_standard(engine):
    fields = {
        "industry": {"type": "category", "map": {"SW": "Software", "Soft": "Software", "Other": ""}},
        "tier": {"type": "passthrough", "clean": "upper(value)", "map": {"G": "Gold"}},
    }
    entity = entity_type(fields, survivorship="most_frequent")
    records = [
        record("a:1", industry="sw", tier="g"),
        record("a:2", industry="Soft"),
        record("a:3", industry="Retail", day=9),
        record("b:1", industry="Mining", tier="tin", entity="F"),
        record("b:2", industry="other", entity="G"),
    ]
    golden, clean = (golden_of(engine, entity, records, table) for table in ("golden", "golden_clean"))
    assert [(row["industry"], row["tier"]) for row in (golden["E"], clean["E"], clean["F"], golden["G"])] == [
        ("sw", "g"),
        ("Software", "Gold"),
        ("Mining", "TIN"),
        (None, None),
    ]


def test_values_without_a_standard_form_are_counted(engine):
    entity = entity_type({"born": "date", "phone": "phone"})
    prepare(engine, entity, [record("a:1", born="1988", phone="503-244-7180")])
    assert survive(engine, entity)["unformatted"] == {"born": 1}


#: A full name as written, and then its three fields in `golden_clean`.
SPLITS = {
    "Ann Lee": ("Ann Lee", "Ann", "Lee"),
    "LEE, ANN": ("ANN LEE", "ANN", "LEE"),
    "John F. Kerry": ("John F. Kerry", "John", "Kerry"),
    "Mary Ann Kerry": ("Mary Ann Kerry", "Mary Ann", "Kerry"),
    "Mrs Ann Lee": ("Mrs Ann Lee", "Ann", "Lee"),
    "Dr. J. Kerry Jr.": ("Dr. J. Kerry Jr.", "J.", "Kerry"),
    "Mr Kerry": ("Mr Kerry", None, "Kerry"),
    "Mary-Jane O'Hara": ("Mary-Jane O'Hara", "Mary-Jane", "O'Hara"),
    "Dr. José Müller-Peña": ("Dr. José Müller-Peña", "José", "Müller-Peña"),
    "Berg, Anna van den": ("Anna van den Berg", "Anna", "van den Berg"),
    "Walter Prewitt, Jr.": ("Walter Prewitt, Jr.", "Walter", "Prewitt"),
    "Анна Петрова": ("Анна Петрова", "Анна", "Петрова"),
    "王小明": ("王小明", "小明", "王"),
    "山田 太郎": ("山田 太郎", "太郎", "山田"),
    "Петров Иван Ильич": ("Петров Иван Ильич", "Иван Ильич", "Петров"),
    "Ana Garcia Vidal": ("Ana Garcia Vidal", "Ana", "Garcia Vidal"),
    "María José Muñoz Vidal": ("María José Muñoz Vidal", "María José", "Muñoz Vidal"),
    "Nguyen Van An": ("Nguyen Van An", "Van An", "Nguyen"),
    "Lê Thị Lan": ("Lê Thị Lan", "Thị Lan", "Lê"),
    "ジョン・スミス": ("ジョン・スミス", "ジョン", "スミス"),
    "Cher": ("Cher", "Cher", None),
    "ann@fernhill.com": ("ann@fernhill.com", None, None),
}


def test_a_full_name_is_split_in_its_own_script(engine):
    clean = clean_of(engine, NAMES, [record(f"a:{at}", name=name, entity=name) for at, name in enumerate(SPLITS)])
    assert {name: tuple(clean[name][field] for field in NAMES) for name in SPLITS} == SPLITS


@pytest.mark.parametrize("name", SPLITS)
def test_one_name_is_split_as_a_table_of_them_is(name):
    assert (split_name(name).given_names, split_name(name).family) == SPLITS[name][1:]


def test_the_parts_of_a_name_are_joined_in_their_scripts_order(engine):
    fields = NAMES | {"middle": "middle_name", "suffix": "name_suffix"}
    records = [
        record("a:1", first="Walter", middle="Q", last="Prewitt", suffix="Jr."),
        record("a:2", first="小明", last="王", entity="F"),
        record("a:3", name="John F. Kerry", entity="G"),
        record("a:4", entity="H"),
    ]
    clean = clean_of(engine, fields, records)
    assert [clean[each]["name"] for each in "EFH"] == ["Walter Q Prewitt Jr.", join_name("小明", None, "王"), None]
    assert (clean["F"]["name"], clean["G"]["first"], clean["G"]["middle"]) == ("王小明", "John", "F.")


def test_a_spouses_name_is_not_filled_from_the_persons(engine):
    clean = clean_of(engine, {"name": "person_name", "spouse_first": "given_name"}, [record("a:1", name="Ann Lee")])
    assert clean["E"]["spouse_first"] is None


@pytest.mark.parametrize("rules", [[], [{"trust": {"a": 0.8, "b": 1}}]])
def test_a_value_of_unknown_age_is_not_fresh(engine, rules):
    records = [
        record("b:1", city="Bodo", day=None),
        record("a:1", city="Oslo", day=2000),
        record("c:1", city="Rome", day=0),
    ]
    assert golden_of(engine, entity_type({"city": "city"}, survivorship=rules), records)["E"]["city"] == "Oslo"
    assert lineage_of(engine, "city") == [("a:1", "trust" if rules else "most_recent")]
