from datetime import timedelta

import pytest

from mdm_platform.errors import InputError
from mdm_platform.store import sessions
from mdm_platform.times import now
from mdm_platform.web.oidc import Provider
from mdm_platform_tests.support.provider import MockProvider, new_key
from mdm_platform_tests.support.serving import client_for

TOKEN = "s" * 24
STEWARD = {"name": "Ada Example", "email": "ada@example.org", "groups": ["all", "data-stewards"]}
DECISION = {"kind": "primary", "record": "crm:0-a"}


@pytest.fixture(scope="module")
def provider():
    with MockProvider() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def folder(resolved, reader, tmp_path_factory):
    return resolved.copy(tmp_path_factory.mktemp("signed") / "project").folder


@pytest.fixture(scope="module")
def shared(folder, provider):
    return server_with(folder, provider)


@pytest.fixture
def browser(shared):
    shared.cookies.clear()
    return shared


def server_with(folder, provider, **settings):
    return client_for(folder, provider=Provider.from_environment(provider.environment(**settings)))


def leave(browser, **options):
    return browser.get("/sign-in/provider", follow_redirects=False, **options).headers["Location"]


def is_signed_in(browser):
    return browser.get("/api/v1/decisions").status_code == 200


def test_a_steward_signs_in_on_one_server_is_known_on_another_and_is_named_in_the_log(browser, folder, provider):
    assert "Sign in with your company account" in browser.get("/decisions").text
    back = provider.approve(leave(browser, params={"then": "/decisions?offset=0"}), STEWARD)
    other = server_with(folder, provider)
    other.cookies = browser.cookies
    assert str(other.get(back).url).endswith("/decisions?offset=0")
    browser.cookies = other.cookies
    assert browser.post("/api/v1/decisions", json=DECISION).json()["who"] == "Ada Example (ada@example.org)"
    browser.post("/sign-out")
    assert not is_signed_in(other)


def test_groups_give_the_role_and_may_come_from_the_userinfo_or_a_nested_claim(browser, folder, provider):
    provider.userinfo = {"sub": "u1", "groups": "support"}
    browser.get(provider.approve(leave(browser), {}))
    assert (is_signed_in(browser), browser.post("/api/v1/decisions", json=DECISION).status_code) == (True, 403)
    nested = server_with(folder, provider, GROUPS_CLAIM="realm_access.roles")
    nested.get(provider.approve(leave(nested), {"realm_access": {"roles": ["sales"]}}))
    assert is_signed_in(nested)
    browser.cookies = nested.cookies
    assert not is_signed_in(browser), "a session begun under other rules for roles"


@pytest.mark.parametrize(
    "fault", [{"groups": ["all"]}, {"aud": "another-app"}, {"iss": "http://localhost"}, {"nonce": "old"}, {"exp": 1}]
)
def test_a_stranger_or_an_id_token_that_is_not_for_this_attempt_is_turned_away(browser, provider, fault):
    answer = browser.get(provider.approve(leave(browser), STEWARD | fault))
    assert (answer.status_code, 'role="alert"' in answer.text, is_signed_in(browser)) == (401, True, False)


def test_an_id_token_that_the_provider_did_not_sign_is_turned_away(browser, provider):
    assert browser.get(provider.approve(leave(browser), STEWARD, signed_by=new_key())).status_code == 401


def test_the_way_back_works_once_and_only_in_the_browser_that_left(browser, provider):
    back, own = provider.approve(leave(browser), STEWARD), dict(browser.cookies)
    browser.cookies.clear()
    assert "began in another browser" in browser.get(back).text
    for status in (303, 401):
        browser.cookies = own
        assert browser.get(back, follow_redirects=False).status_code == status


def test_behind_a_proxy_the_way_back_and_the_cookie_keep_https(browser):
    answer = browser.get("/sign-in/provider", headers={"X-Forwarded-Proto": "https"}, follow_redirects=False)
    assert "redirect_uri=https%3A%2F%2Flocalhost%2Fsign-in%2Fcallback" in answer.headers["Location"]
    assert "Secure" in answer.headers["Set-Cookie"]


def test_a_provider_that_is_down_is_explained(folder):
    with MockProvider() as gone:
        gone.shutdown()
    assert "did not answer" in server_with(folder, gone).get("/sign-in/provider").text


@pytest.mark.parametrize(
    "fault", [{"CLIENT_ID": ""}, {"ISSUER": "http://login.example"}, {"STEWARDS": "", "READERS": ""}]
)
def test_unusable_settings_are_refused_by_name(provider, fault):
    with pytest.raises(InputError, match=f"MDM_OIDC_{next(iter(fault))}"):
        Provider.from_environment(provider.environment(**fault))


def test_a_tokens_session_outlasts_a_restart_but_not_the_token_or_the_day(folder, monkeypatch):
    def restarted(tokens):
        client = client_for(folder, tokens=tokens)
        client.cookies = first.cookies
        return client

    first = client_for(folder, tokens=f"desk:steward:{TOKEN}")
    first.post("/sign-in", data={"token": TOKEN}, follow_redirects=False)
    demoted = restarted(f"desk:reader:{TOKEN}")
    assert (is_signed_in(demoted), demoted.post("/api/v1/decisions", json=DECISION).status_code) == (True, 403)
    assert not is_signed_in(restarted(f"desk:steward:{'n' * 24}"))
    assert first.cookies["mdm_session"].encode() not in (folder / ".mdm" / "control.db").read_bytes()
    monkeypatch.setattr(sessions, "now", lambda: now() + timedelta(hours=13))
    assert first.post("/api/v1/decisions", json=DECISION).json()["detail"] == "Your session has ended. Sign in again."
    assert first.get("/review").url.path == "/sign-in"
