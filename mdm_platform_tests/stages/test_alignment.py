import random

import numpy as np
import pyarrow as pa
import pytest

from mdm_platform.stages.linkage.alignment import leftovers
from mdm_platform.standardizers.titles import clean_title

WORDS = pa.list_(pa.string())


def aligned(pairs):
    left, right = (pa.array([name and name.split() for name in side], WORDS) for side in zip(*pairs, strict=True))
    return leftovers(left, right, None, ["deluxe"])


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("marlowe university", "university marlowe", {"most": 0, "shared": 2}),
        ("sun ridge dairy", "sunridge dairy", {"most": 0}),
        ("nm furniture", "nowicki meble furniture", {"most": 0}),
        ("tidewater srvcs", "tidewatr services", {"most": 0}),
        ("fund ii", "fund 2nd", {"most": 0}),
        ("fund ii", "fund iii", {"fewest": 1, "labels": 2}),
        ("creek dental", "creek rental", {"fewest": 1, "in_place": 1}),
        ("northeast depot", "northwest depot", {"fewest": 1}),
        ("jacket xl", "jacket xxl", {"fewest": 1}),
        ("oak lane 4 2", "oak lane 42", {"labels": 2}),
        ("block 3 14 3", "block 3 14 1", {"labels": 2}),
        ("acme", "acme acme holdings", {"fewest": 0, "most": 1}),
        ("red oak table", "oak table blue", {"fewest": 1, "in_place": 0}),
        ("disk 2000gb", "disk 6000gb", {"quantities": 1}),
        ("disk 2000gb", "disk 7200rpm", {"quantities": 0}),
        ("monitor 24", "monitor 24in", {"most": 0}),
        ("mixer km4410", "km4410 stand mixer", {"code": 1, "rival_code": 0}),
        ("mixer km4410", "mixer km4420", {"code": 0, "rival_code": 1}),
        ("camera p6000", "camera coolp6000bk", {"near_code": 1}),
        ("case for lumio tab", "lumio tab", {"relation": 1}),
        ("lumio suite for schools", "lumio suite", {"relation": 0}),
        ("atlas deluxe", "atlas", {"marked": 1}),
        (None, "atlas", {"shared": 0, "fewest": 0}),
    ],
)
def test_what_is_left_over(left, right, expected):
    found = aligned([(left, right)])
    assert {part: found[part][0] for part in expected} == expected


def test_a_pair_is_aligned_alike_on_either_side_and_beside_any_others():
    chance = random.Random(7)
    stock = [
        "oak",
        "oaks",
        "o",
        "lane",
        "oaklane",
        "ol",
        "2",
        "ii",
        "for",
        "km4410",
        "km44",
        "500ml",
        "750ml",
        "deluxe",
    ]
    pairs = [[" ".join(chance.choices(stock, k=chance.randint(1, 5))) for _ in "lr"] for _ in range(300)]
    together, turned = aligned(pairs), aligned([pair[::-1] for pair in pairs])
    alone = [aligned([pair]) for pair in pairs[:60]]
    for part, values in together.items():
        assert np.array_equal(values, turned[part]), part
        assert values[:60].tolist() == [one[part][0] for one in alone], part


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Water 1,5 L", "water 1500ml"),
        ("Disk 2 TB", "disk 2000-GB"),
        ("Wipes pack of 6", "wipes 6/PK"),
        ('TV 32"', "tv 32 inch"),
    ],
)
def test_a_quantity_has_one_spelling(one, other):
    assert clean_title(one, "")["words"] == clean_title(other, "")["words"]
