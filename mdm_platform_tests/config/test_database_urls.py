import pytest

from mdm_platform.config.database_urls import parse_url
from mdm_platform.errors import InputError


@pytest.mark.parametrize("password", ["p@secret", "p@secret?word", "p@secret/word", "p@secret:word", "p@secret#word"])
def test_a_password_that_would_be_taken_for_the_host_is_refused_and_not_repeated(password):
    with pytest.raises(InputError, match="write @ as %40") as refusal:
        parse_url(f"postgresql://user:{password}@127.0.0.1/crm", "CRM_URL")
    assert "secret" not in str(refusal.value)


def test_a_user_and_an_option_may_hold_an_at_sign():
    url = parse_url("snowflake://ada@example.org:p%40ss?@acme/crm?role=ada@example.org", "CRM_URL")
    assert (url.username, url.password, url.host) == ("ada@example.org", "p@ss?", "acme")
