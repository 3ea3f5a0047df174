import pytest

from mdm_platform.standardizers.booleans import clean_boolean, clean_opt_out

YES = ["true", "TRUE", "t", "Y", "yes", "1", "1.0", "-1", "X", "Ja", "sí", "WAHR", "да", "是", "✔️", " on "]
NO = ["false", "False", "f", "N", "no", "0", "0.0", "Nein", "não", "FAUX", "нет", "否", "☐", "off"]


def read(clean, written):
    cleaned = clean(written, "")
    return cleaned and cleaned.get("clean", "unreadable")


@pytest.mark.parametrize("clean", [clean_boolean, clean_opt_out])
def test_yes_and_no_are_read_in_every_spelling(clean):
    assert {read(clean, written) for written in YES} == {"true"}
    assert {read(clean, written) for written in NO} == {"false"}
    assert {read(clean, written) for written in ["", " ", "n/a", "NULL", "-"]} == {None}
    assert {read(clean, written) for written in ["maybe", "2", "0.5"]} == {"unreadable"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((status, "true") for status in ["Unsubscribed", "OPTED_OUT", "optout", "Do Not Allow", "refused"]),
        *((status, "false") for status in ["subscribed", "Opt-In", "Allow"]),
        *((time, "true") for time in ["2024-03-01T10:00:00Z", "25/02/2023", "1709287200"]),
        *((never, None) for never in ["never subscribed", "0000-00-00", "1970-01-01 00:00:00"]),
    ],
)
def test_an_opt_out_may_be_a_status_or_the_time_at_which_it_was_given(written, expected):
    assert read(clean_opt_out, written) == expected
