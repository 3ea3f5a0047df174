import re

import pytest

from mdm_platform.errors import InputError
from mdm_platform.web.access import Access
from mdm_platform.web.guard import MAX_BODY_BYTES
from mdm_platform_tests.support.serving import client_for

STEWARD, READER = "s" * 24, "r" * 24
TOKENS = f"desk:steward:{STEWARD}, app:reader:{READER}"
DECISION = {"kind": "primary", "record": "crm:0-a"}
OPEN = {"/health", "/reconcile"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def locked(project):
    return client_for(project.folder, tokens=TOKENS, hosts=["mdm.example"])


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8000", 200), ("[::1]:80", 200), ("other.example", 400), ("localhost.example", 400), ("", 400)],
)
def test_only_known_host_names_are_answered(reader, host, status):
    assert reader.get("/api/v1/status", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3333"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_sites_page_cannot_decide(reader, headers):
    assert reader.post("/api/v1/decisions", json=DECISION, headers=headers).status_code == 403
    assert reader.get("/api/v1/decisions").json()["decisions"] == []


def test_a_request_past_the_size_limit_is_refused_with_or_without_a_length(reader):
    body, headers = b" " * (MAX_BODY_BYTES + 1), {"Content-Type": "application/json"}
    for content in (body, iter([body])):
        assert reader.post("/api/v1/match", content=content, headers=headers).status_code == 413


def test_answers_are_not_cached_framed_or_allowed_outside_code(reader):
    headers = reader.get("/").headers
    assert headers["Cache-Control"] == "no-store"
    assert re.search(
        r"default-src 'none'; script-src 'self';.*frame-ancestors 'none'", headers["Content-Security-Policy"]
    )


@pytest.mark.parametrize("options", [{"address": "0.0.0.0"}, {"address": ""}, {"hosts": ["mdm.example"]}])
def test_serving_beyond_loopback_needs_tokens(options):
    with pytest.raises(InputError, match="MDM_TOKENS"):
        Access(local_name="steward", **options)


@pytest.mark.parametrize("tokens", ["a:steward:tiny", f"a:admin:{STEWARD}", f"a:reader:{READER},b:steward:{READER}"])
def test_unusable_tokens_are_refused_without_being_repeated(tokens):
    with pytest.raises(InputError) as refusal:
        Access(local_name="steward", tokens=tokens)
    assert tokens.rpartition(":")[2] not in str(refusal.value)


def test_with_tokens_no_route_but_health_and_the_manifest_answers_a_stranger(locked):
    for path, methods in locked.get("/openapi.json").json()["paths"].items():
        for method in methods:
            status = locked.request(method, re.sub(r"{\w+}", "1", path), headers={"Host": "mdm.example"}).status_code
            assert (status == 401) != (method == "get" and path in OPEN), path
    assert locked.get("/reconcile", params={"queries": "{}"}).status_code == 401
    assert locked.get("/api/v1/status", headers=bearer("x" * 24)).status_code == 401
    for page in ("/", "/search", "/review", "/entities/1", "/decisions", "/pending", "/runs", "/activity"):
        assert locked.get(page).url.path == "/sign-in"


def test_a_reader_cannot_change_anything_and_a_stewards_name_is_recorded(locked):
    assert locked.get("/api/v1/records/crm/0-a", headers=bearer(READER)).status_code == 200
    assert locked.get("/reconcile/suggest/type", auth=("app", READER)).status_code == 200
    writes = {"decisions": DECISION, "decisions/1/undo": {}, "runs": {}, "records": {"source": "crm", "record": {}}}
    for path, body in writes.items():
        assert locked.post(f"/api/v1/{path}", json=body, headers=bearer(READER)).status_code == 403
    assert locked.post("/api/v1/decisions", json=DECISION, headers=bearer(STEWARD)).json()["who"] == "desk"


def test_signing_in_gives_a_session_that_signing_out_ends(locked):
    assert locked.post("/sign-in", data={"token": "wrong"}).status_code == 401
    entry = locked.post("/sign-in", data={"token": STEWARD, "then": "//other.example"}, follow_redirects=False)
    assert entry.headers["Location"] == "/"
    assert "HttpOnly" in entry.headers["Set-Cookie"]
    cookie = {"Cookie": entry.headers["Set-Cookie"].partition(";")[0]}
    assert locked.get("/api/v1/status", headers=cookie).status_code == 200
    locked.post("/sign-out")
    assert locked.get("/api/v1/status", headers=cookie).status_code == 401
