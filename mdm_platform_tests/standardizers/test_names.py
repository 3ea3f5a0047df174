import pytest

from mdm_platform.standardizers.names import clean_family_name, clean_given_name, clean_person_name
from mdm_platform.standardizers.nicknames import nickname_roots
from mdm_platform.standardizers.organizations import clean_organization_name


@pytest.mark.parametrize(
    ("written", "given", "middle", "family", "suffix"),
    [
        ("Dr. Ada B. Lovell", "ada", "b", "lovell", None),
        ("LOVELL, Ada Beth", "ada", "beth", "lovell", None),
        ("Prewitt Jr., Walter", "walter", None, "prewitt", "jr"),
        ("Walter Prewitt, Sr.", "walter", None, "prewitt", "sr"),
        ("Prewitt, Walter, III", "walter", None, "prewitt", "iii"),
        ("Walter Prewitt 3rd", "walter", None, "prewitt", "iii"),
        ("Walter Prewitt (Jr)", "walter", None, "prewitt", "jr"),
        ("Sir Hugh Dane, 2nd Baronet", "hugh", None, "dane", "ii"),
        ("Kim Lee 2", "kim", None, "lee", "2"),
        ("Ada Lovell, Ph.D., M.D.", "ada", None, "lovell", None),
        ("Ada Lovell, MA", "ada", None, "lovell", None),
        ('Robert "Bob" O\'Hara', "robert", None, "ohara", None),
        ("Anna van den Berg", "anna", None, "van den berg", None),
        ("Berg, Anna van den", "anna", None, "van den berg", None),
        ("Van Morris", "van", None, "morris", None),
        ("José Müller-Peña", "jose", None, "muller pena", None),
        ("Ma, Lucian", "lucian", None, "ma", None),
        ("Anh Do", "anh", None, "do", None),
        ("Junior Alves", "junior", None, "alves", None),
        ("Lord, Mary Ann", "mary", "ann", "lord", None),
        ("Judge Reyes", "judge", None, "reyes", None),
        ("NULL, GRETCHEN", "gretchen", None, "null", None),
        ("Cash Sample", "cash", None, "sample", None),
        ("Mr Okafor", None, None, "okafor", None),
        ("Динара Ахметова", "dinara", None, "akhmetova", None),
        ("王伟", "wei", None, "wang", None),
        ("김민준", "minjun", None, "gim", None),
    ],
)
def test_a_whole_name_is_split_into_its_parts(written, given, middle, family, suffix):
    name = clean_person_name(written, "")
    assert (name["given"], name["middle"], name["family"], name["suffix"]) == (given, middle, family, suffix)
    assert name["clean"] == " ".join(filter(None, [given, middle, family]))


@pytest.mark.parametrize(("written", "sex"), [("Mrs. Al Roy", "f"), ("Herr Dr. Al Roy", "m"), ("Mr & Mrs Roy", "both")])
def test_a_title_implies_a_sex(written, sex):
    assert clean_person_name(written, "")["sex"] == sex


@pytest.mark.parametrize(
    "written", ["Unknown", "N/A", "-", "Test User", "test user 12", "Current Resident", "null null", "Customer 1042"]
)
def test_a_stand_in_is_missing(written):
    assert clean_person_name(written, "") is None


def test_a_filler_that_someone_could_bear_stays_comparable_but_is_invalid():
    name = clean_person_name("DOE, John", "")
    assert (name["clean"], name["valid"]) == ("john doe", False)


@pytest.mark.parametrize(
    "written", ["Null", "Na", "Nan", "Ma", "Do", "Lord", "Senior", "Ii", "Test", "Guest", "O", "李"]
)
def test_a_real_family_name_is_never_emptied(written):
    name = clean_family_name(written, "")
    assert name["clean"]
    assert name["valid"]


def test_an_umlaut_has_one_spelling_and_other_vowels_are_left_alone():
    assert {clean_family_name(name, "")["clean"] for name in ["Müller", "Mueller", "Muller", "Mu\u0308ller"]} == {
        "muller"
    }
    assert [clean_given_name(name, "")["clean"] for name in ["Michael", "Joe", "Xue"]] == ["michael", "joe", "xue"]


def test_a_given_name_column_may_hold_a_title_and_a_middle_name():
    name = clean_given_name("Ms. Mary-Jane", "")
    assert (name["given"], name["middle"], name["sex"]) == ("mary", "jane", "f")


def test_nicknames_share_a_root_with_their_formal_names():
    roots = nickname_roots()
    assert roots["bob"] & roots["robert"]
    assert roots["pat"] >= {"patrick", "patricia"}
    assert not roots["robert"] & roots["margaret"]


@pytest.mark.parametrize(
    ("written", "clean", "legal_form"),
    [
        ("Quincewood, Incorporated", "quincewood", "inc"),
        ("Harlan & Voss Co., Ltd.", "harlan and voss", "co ltd"),
        ("Harlan & Co", "harlan", "co"),
        ("Bergwerk GmbH & Co. KG", "bergwerk", "co gmbh kg"),
        ("Bergwerk Aktiengesellschaft", "bergwerk", "ag"),
        ("ООО Вектор", "vektor", "ooo"),
        ("The Rosa's Bakery L.L.C.", "rosas bakery", "llc"),
        ("A.B.C. S.A.", "abc", "sa"),
        ("J P Marlowe N V", "jp marlowe", "nv"),
        ("Acme® Intl", "acme international", None),
        ("株式会社山田", "shan tian", "kk"),
        ("SAS AB", "sas", "ab"),
        ("The Limited", "limited", None),
        ("Studio 54", "studio 54", None),
    ],
)
def test_a_legal_form_is_set_apart_from_the_name(written, clean, legal_form):
    name = clean_organization_name(written, "")
    assert (name["clean"], name["legal_form"]) == (clean, legal_form)
