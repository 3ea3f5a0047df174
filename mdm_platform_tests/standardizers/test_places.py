import pytest

from mdm_platform.standardizers.addresses import clean_address, clean_house_number
from mdm_platform.standardizers.places import clean_city, clean_country, clean_postcode, clean_region
from mdm_platform.standardizers.text import clean_category, clean_text


@pytest.mark.parametrize(
    ("written", "number", "street", "unit", "postcode"),
    [
        ("1402 North Maple Street", "1402", "maple", None, None),
        ("1402 N. Maple St., Apt #4B, Denver CO 80205-1140", "1402", "maple", "4b", "80205"),
        ("5445 W North Avenue", "5445", "n", None, None),
        ("86 W. Third St", "86", "3", None, None),
        ("12345 Ocean Dr Miami FL 33134", "12345", "ocean", None, "33134"),
        ("9 Mesa Dr, 2nd Floor", "9", "mesa", "2", None),
        ("Flat 2, 10 High Street, Leeds LS1 4AP", "10", "high", "2", "ls14ap"),
        ("2/10 High St", "10", "high", "2", None),
        ("Rose House, 10 St John's Road", "10", "st johns", None, None),
        ("Hauptstraße 5 a, 10115 Berlin", "5a", "haupt", None, "10115"),
        ("12, rue de la Paix", "12", "paix", None, None),
        ("Via Roma, 12", "12", "roma", None, None),
        ("P.O. Box 12345", "12345", "pobox", None, None),
        ("holder street", None, "holder", None, None),
    ],
)
def test_an_address_is_split_into_its_parts(written, number, street, unit, postcode):
    address = clean_address(written, "")
    assert [address[part] for part in ("number", "street", "unit", "postcode")] == [number, street, unit, postcode]


@pytest.mark.parametrize(
    "spellings",
    [
        ("1402 North Maple Street Suite 4", "1402 n. maple st #4"),
        ("Hauptstr. 5", "Haupt-Straße 5"),
        ("中央区二丁目二十一", "中央區２丁目21"),
    ],
)
def test_abbreviations_are_unified(spellings):
    assert len({clean_address(written, "")["clean"] for written in spellings}) == 1


@pytest.mark.parametrize(
    ("cleaner", "written", "convention", "expected"),
    [
        (clean_postcode, "2116", "5", "02116"),
        (clean_postcode, "2116.0", "5", "02116"),
        (clean_postcode, "2116", "4", "2116"),
        (clean_postcode, "02116-1140", "", "02116"),
        (clean_postcode, "021161140", "5", "02116"),
        (clean_postcode, "100-0001", "7", "1000001"),
        (clean_postcode, "sw1a 1AA", "", "sw1a1aa"),
        (clean_postcode, "00000", "5", None),
        (clean_house_number, "12 A", "", "12a"),
        (clean_house_number, "1 - 3", "", "1-3"),
        (clean_country, "NA", "", "na"),
        (clean_country, "N/A", "", None),
        (clean_country, "U.S.A.", "", "us"),
        (clean_country, "The Netherlands", "", "nl"),
        (clean_country, "Österreich", "", "at"),
        (clean_region, "New York", "", "ny"),
        (clean_city, "Saint-Étienne", "", "st etienne"),
        (clean_city, "null", "", None),
        (clean_category, "A-", "", "a-"),
        (clean_text, "Camera - DSC-W170/ 2.7' LCD.", "", "camera dsc-w170 2.7 lcd"),
        (clean_address, "Same as above", "", None),
    ],
)
def test_a_value_has_one_comparable_form(cleaner, written, convention, expected):
    assert (cleaner(written, convention) or {}).get("clean") == expected
