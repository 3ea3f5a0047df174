"""A person to erase, and the traces that she leaves."""

from hashlib import md5

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import person

HER = person(0, "k-77301", name="Ysolde Quenneville", email="ysolde.q@postbox.net", phone="415-867-5309")
EARLIER = HER | {"phone": "415-867-4242", "city": "Zzyzx"}
NAMESAKE = person(50, name=person(1)["name"])
#: What only she had: names, contacts in their written and cleaned forms, keys, an order, a steward's override,
#: and the trace that a rejected row leaves.
HERS = ["ysolde", "quenneville", "867-5309", "8675309", "867-4242", "8674242", "zzyzx", "k-77301", "k-77302"]
HERS += ["engraved locket", "Mendocino", md5(HER["email"].encode()).hexdigest()]
ORDERS = [
    {"order": 1, "customer": "k-77301", "item": "engraved locket"},
    {"order": 2, "customer": "1", "item": "kettle"},
]


def erase(living, *arguments):
    return mdm("erase", *arguments, "--project", living.folder)
