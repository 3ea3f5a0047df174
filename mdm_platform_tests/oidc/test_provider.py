"""Signs in to `mdm serve` through a provider that others wrote."""

import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from mdm_platform_tests.support.serving import PATIENCE_SECONDS, eventually, served
from mdm_platform_tests.support.stewarded import Stewarded, create

PROVIDER = Path(__file__).parents[2] / ".tools/oidc-provider/bin/oidc-provider-mock"
DECISION = {"kind": "primary", "record": "crm:0-a"}


@pytest.fixture
def issuer():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"

    def answers():
        assert provider.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{address}/.well-known/openid-configuration", trust_env=False).is_success

    with subprocess.Popen([PROVIDER, "--host", "127.0.0.1", "--port", str(port)]) as provider:
        try:
            eventually(answers)
            yield address
        finally:
            provider.terminate()


def test_groups_decide_who_gets_in_and_a_session_outlasts_a_restart(issuer, tmp_path):
    folder = Stewarded(create(tmp_path)).run().folder
    settings = {"ISSUER": issuer, "CLIENT_ID": "mdm", "CLIENT_SECRET": "secret", "STEWARDS": "stewards"}
    env = os.environ | {f"MDM_OIDC_{name}": value for name, value in settings.items()} | {"no_proxy": "127.0.0.1"}
    with httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False, follow_redirects=True) as browser:

        def sign_in(user, form):
            browser.put(f"{issuer}/users/{user}", json={"email": f"{user}@example.org", "groups": [f"{user}s"]})
            return browser.post(browser.get(f"{address}/sign-in/provider").url, data=form)

        with served(folder, tmp_path / "first.log", env) as address:
            assert "is in no group" in sign_in("intern", {"sub": "intern"}).text
            assert "did not let you through" in sign_in("steward", {"action": "deny"}).text
            assert sign_in("steward", {"sub": "steward"}).url.path == "/"
        with served(folder, tmp_path / "second.log", env) as address:
            assert browser.post(f"{address}/api/v1/decisions", json=DECISION).json()["who"] == "steward@example.org"
