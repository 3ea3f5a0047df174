"""Seeded values of every field type: regular ones, ones just short of regular, and damaged ones."""

import random

_NAME = (
    "Ann Bo Lee Ng Michael Mueller Müller O'Hara van de Jr II V Dr Mrs Lord MD Ma Null NULL Test User John Doe J J. 王"
)
_WORDS = {
    "name": _NAME + " Garcia Smith Priya Okafor Unknown not known 2 Sr Na",
    "title": "Mr Mrs. Dr. MS Sr Lord",
    "generation": "Jr Jr. SR III",
    "company": "Acme Harlan Voss Works The and & Inc Inc. LLC Co Ltd Limited Private GmbH AB Intl Test Company B V",
    "street": "Maple Oak Mesa Elm Hill Lake North Saint First Box Hauptstr Via Court Mount Unit",
    "kind": "St St. Street Ave Avenue Rd Dr Way Blvd Strasse Str Terrace",
    "side": "N S. West Northeast",
    "unit": "Apt_4 Suite_12B #7 Ste._100 Fl_2",
    "mailbox": "ann ann.lee A.Lee+x info no.reply na test a_b-c",
    "host": "gmail.com GoogleMail.com fernhill.com none.com a.co.uk facebook.com www.com test.com rosa.github.io",
}
_SHAPES = {
    "person_name": [
        *("{name} {name}", "{name}, {name}", "{name} {name} {name}", "{name}"),
        *("{title} {name} {name}", "{title} {name}", "{name} {name} {generation}", "{name}, {name} {generation}"),
    ],
    "given_name": ["{name}", "{name} {name}"],
    "organization_name": ["{company} {company}", "{company} {company}, {company}", "{company}"],
    "email": ["{mailbox}@{host}", "{mailbox}9@{host}", "{mailbox}@{host}; {mailbox}@{host}"],
    "phone": [
        "(999) 999-9999",
        "9999999999",
        "+1 999 999 9999",
        "099 9999 9999",
        "+44 9999 999999",
        "999-9999",
        "4999999999",
    ],
    "website": ["{host}", "https://www.{host}/{mailbox}", "www.{host}"],
    "identifier": ["999-99-9999", "A9 99", "00000", "n/a", "9.9E+99"],
    "date": ["1999-09-19", "9/19/1999", "9/9/1999", "1900-01-01", "2009-19-39 10:00:00", "0/9/1999"],
    "address": [
        "99 {street} {kind}",
        "9 {side} {street} {street} {kind}",
        "99999 {street} {kind}, {unit}",
        "9 {street} {kind} {unit}",
    ],
    "postcode": ["99999", "9999", "00000", "AB9 9CD", "99999-9999"],
    "number": ["99", "-9.90", "0.0", "-0", "99.90", "$9.9", "900"],
    "latitude": ["99.990", "-9,9", "0.0", "90"],
    "text": ["{company} {street} DSC-W99/9.9' {company} {street} {name}", "not available", "{company}"],
}
_BORROWED = {"family_name": "given_name", "street": "address", "longitude": "latitude", "house_number": "number"}


def messy_values(field_type, count, seed=0):
    chance = random.Random(f"{field_type}{seed}")
    shapes = _SHAPES.get(_BORROWED.get(field_type, field_type), _SHAPES["text"])
    return [_damaged(_filled(chance.choice(shapes), chance), chance) for _ in range(count)]


def _filled(shape, chance):
    """A 9 in a shape stands for any digit."""
    pieces = shape.replace("}", "{").split("{")
    words = [chance.choice(_WORDS[piece].split()) if at % 2 else piece for at, piece in enumerate(pieces)]
    return "".join(chance.choice("0123456789") if each == "9" else each for each in "".join(words)).replace("_", " ")


def _damaged(value, chance):
    at = chance.randrange(len(value) + 1)
    return chance.choices(
        [
            value,
            value.upper(),
            value[:at] + chance.choice(" .,-'0/+()ſİé\n") + value[at:],
            value[:at] + value[at + 1 :],
        ],
        weights=[6, 1, 2, 1],
    )[0]
