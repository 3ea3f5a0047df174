import phonenumbers
import pyarrow as pa
import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.standardizers.emails import clean_email, email_sql, role_sql
from mdm_platform.standardizers.identifiers import clean_identifier, identifier_sql
from mdm_platform.standardizers.phones import clean_phone, phone_sql, phone_valid_sql
from mdm_platform.standardizers.websites import clean_website

EMAILS = {
    "Ann.Lee@Fernhill.com": "ann.lee@fernhill.com",
    "ann.lee+shop@fernhill.com": "ann.lee@fernhill.com",
    "Ann.Lee+x@googlemail.com": "annlee@gmail.com",
    '"Lee, Ann" <ann@fernhill.com>': "ann@fernhill.com",
    "mailto:ann@mail.example": "ann@mail.example",
    "ann@a.org; bo@b.org": "ann@a.org",
    "o'hara@a.org": "ohara@a.org",
    "null@fernhill.com": "null@fernhill.com",
    "none@none.com": None,
    "no-reply@fernhill.com": None,
    "na@na.com": None,
    "undefined": None,
}

PHONES = [
    ("(503) 244-7180", "US", "5032447180"),
    ("1-503-244-7180", "US", "5032447180"),
    ("+1 503.244.7180 ext. 12", "US", "5032447180"),
    ("503/244-7180", "US", "5032447180"),
    ("5032447180.0", "US", "5032447180"),
    ("503-244-7180, 503-555-0101", "US", "5032447180"),
    ("011 44 20 7946 0958", "US", "2079460958"),
    ("+91 (984)-512-7736", "US", "9845127736"),
    ("020 7946 0958", "GB", "2079460958"),
    ("+44 (0)20 7946 0958", "GB", "2079460958"),
    ("(+44) 20 7946 0958", "US", "2079460958"),
    ("+86 138 1234 5670", "US", "13812345670"),
    ("442079460958", "GB", "2079460958"),
    ("020 7946 0958", "", "2079460958"),
    ("0049 30 901820", "", "30901820"),
    ("8 916 123-45-67", "RU", "9161234567"),
    ("244-7180", "US", "2447180"),
    ("000-000-0000", "US", None),
    ("(999) 999-9999", "US", None),
    ("123-456-7890", "US", None),
    ("+1", "US", None),
    ("5.03245E+09", "US", None),
]

IDENTIFIERS = {"ab-00 12": "ab0012", "007": "007", "000-00-0000": None, "123456789": None, "N/A": None, "1.2E+15": None}


def clean(cleaned):
    return (cleaned or {}).get("clean")


def in_sql(expression, value):
    with DuckDBEngine() as engine:
        engine.register("cells", pa.table({"cell": [value]}))
        return engine.scalar(f"select {expression} from cells")


@pytest.mark.parametrize(("written", "expected"), EMAILS.items())
def test_an_email_is_reduced_to_the_mailbox_it_reaches(written, expected):
    assert clean(clean_email(written, "")) == expected
    assert in_sql(email_sql("cell"), written) == expected


def test_every_address_in_a_cell_is_kept():
    assert clean_email("none@none.com, Ann@a.org / bo@b.org ann@a.org", "")["all"] == ["ann@a.org", "bo@b.org"]


def test_a_role_mailbox_is_flagged():
    assert [clean_email(address, "")["role"] for address in ["Info@a.org", "ines@a.org"]] == [True, False]
    assert [in_sql(role_sql("cell"), address) for address in ["front.desk@a.org", "ines@a.org"]] == [True, False]


def test_a_mistyped_email_is_comparable_but_invalid():
    email = clean_email("ann@fernhill", "")
    assert (email["clean"], email["valid"]) == ("ann@fernhill", False)


def test_domains_that_differ_by_an_accent_stay_apart():
    assert clean(clean_email("a@müller.de", "")) != clean(clean_email("a@muller.de", ""))


@pytest.mark.parametrize(("written", "region", "expected"), PHONES)
def test_a_phone_is_reduced_to_its_national_digits(written, region, expected):
    assert clean(clean_phone(written, region)) == expected
    assert in_sql(phone_sql("cell", region), written) == expected
    valid = in_sql(phone_valid_sql("cell", phone_sql("cell", region), region), written)
    assert valid == (clean_phone(written, region)["valid"] if expected else None)


def test_a_phone_keeps_its_extension_and_further_numbers():
    phone = clean_phone("503-244-7180 x12 / 503-555-0101", "US")
    assert (phone["all"], phone["extension"]) == (["5032447180", "5035550101"], "12")
    for written in ["5032447180/5035550101", "(503) 244-7180 (503) 555-0101"]:
        assert clean_phone(written, "US")["all"] == ["5032447180", "5035550101"]


def test_a_phone_without_its_area_code_is_invalid():
    assert [clean_phone(phone, "US")["valid"] for phone in ["244-7180", "503-244-7180"]] == [False, True]


@pytest.mark.parametrize(
    ("national", "region", "e164"),
    [
        ("06 1 429 6000", "HU", "+3614296000"),
        ("06 1 234 5678", "HU", "+3612345678"),
        ("01 234 5678", "IE", "+35312345678"),
        ("8 029 491-19-11", "BY", "+375294911911"),
        ("011 15-2345-6789", "AR", "+5491123456789"),
        ("02 1234 5678", "IT", "+390212345678"),
        ("212345678", "IT", "+390212345678"),
        ("0 21 11 96123-4567", "BR", "+5511961234567"),
        ("+52 1 222 123 4567", "US", "+522221234567"),
    ],
)
def test_an_irregular_national_form_equals_the_international_one(national, region, e164):
    for phone in (clean_phone(national, region), clean_phone(e164, "US")):
        assert (phone["prefix"] + phone["clean"], phone["valid"]) == (e164, True)


def test_a_run_of_keys_is_a_filler_unless_it_is_dialled_as_a_number_that_exists():
    fillers = [("12345678", "HU"), ("1234 5678", "IE"), ("+47 12345678", "NO"), ("012345678", "US"), ("012345678", "")]
    assert [clean_phone(*filler) for filler in fillers] == [None] * len(fillers)


def test_every_countrys_numbers_become_e164_however_they_are_written():
    wrong = []
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        for number in filter(None, (phonenumbers.example_number_for_type(region, kind) for kind in (0, 1))):
            forms = [phonenumbers.format_number(number, style) for style in (0, 1, 2)]
            read = [clean_phone(form, region) for form in forms]
            # Fillers such as 1234567, and numbers of four digits, are not read at all.
            found = {phone["valid"] and phone["prefix"] + phone["clean"] for phone in read if phone}
            wrong += [(region, forms, found)] if found - {forms[0]} else []
    assert wrong == []


def test_keypad_letters_are_digits():
    assert clean(clean_phone("1-800-FLOWERS", "US")) == "8003569377"


@pytest.mark.parametrize(("written", "expected"), IDENTIFIERS.items())
def test_an_identifier_keeps_its_letters_and_digits(written, expected):
    assert clean(clean_identifier(written, "")) == expected
    assert in_sql(identifier_sql("cell"), written) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("HTTPS://www.Fernhill.com:443/about?x=1", "fernhill.com"),
        ("shop.fernhill.co.uk", "fernhill.co.uk"),
        ("www.acme.example", "acme.example"),
        ("m.facebook.com/RosasBakery/?ref=1", "facebook.com/rosasbakery"),
        ("facebook.com/profile.php?id=7", "facebook.com/profile.php?id=7"),
        ("linkedin.com/company/ironside", "linkedin.com/ironside"),
        ("rosa.wordpress.com", "rosa.wordpress.com"),
        ("rosa.github.io", "rosa.github.io"),
        ("http://", None),
        ("rosa@gmail.com", None),
    ],
)
def test_a_website_is_reduced_to_what_one_owner_has(written, expected):
    assert clean(clean_website(written, "")) == expected
