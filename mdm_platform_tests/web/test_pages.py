import html
import re

import pytest

from mdm_platform.web.pages.differences import mark
from mdm_platform_tests.support.stewarded import MARKUP, person

ODD = "crm:odd/1 ?#"
PAGES = ["/", "/search", "/review", "/review?skip=999", "/pending", "/decisions", "/runs", "/docs"]


@pytest.mark.parametrize("path", PAGES)
def test_a_page_loads_only_this_servers_files_and_has_nothing_inline(reader, path):
    page = reader.get(path)
    assert page.status_code == 200
    assert not re.search(r"https?://|<style| style=|<script(?![^>]* src=)| on\w+=", page.text)
    assert all(reader.get(asset).is_success for asset in re.findall(r'"(/static/[^"]+)"', page.text))


def test_markup_is_escaped_wherever_a_value_is_shown(client, ids):
    client.post("/api/v1/decisions", json={"kind": "override", "entity": ODD, "field": "email", "value": MARKUP})
    for page in (
        client.get("/records", params={"name": ODD}),
        client.get("/search", params={"q": ODD}),
        client.get("/search", params={"q": MARKUP}),
        client.get("/decisions"),
        client.get(f"/reconcile/preview/{ids[ODD]}"),
        client.get("/compare", params={"left": ODD, "right": ids["crm:0-a"]}),
    ):
        assert MARKUP in html.unescape(re.sub("</?mark>", "", page.text))
        assert "<b>" not in page.text
        assert "<img src=x" not in page.text


def test_the_entity_page_shows_origins_duplicates_and_colleagues(reader, ids):
    page = reader.get(f"/entities/{ids['crm:29-a']}").text
    assert "unanimous" in page
    assert f"/entities/{ids['shop:29-twin']}" in page
    assert person(5)["Name"] in page.partition(f"Others at {person(29)['Company']}")[2]
    assert person(6)["Name"] not in page


def test_an_assigned_record_leaves_the_pending_page_at_once(client):
    assert "leads:known" in client.get("/pending").text
    client.post("/api/v1/decisions", json={"kind": "move", "record": "leads:known", "to": "crm:21-a"})
    assert "leads:known" not in client.get("/pending").text


@pytest.mark.parametrize(
    ("left", "right", "marked"),
    [
        ("Katherine Moss", "Catherine Moss", ["K", "C"]),
        ("MOSS, Kate", "Kate Moss", []),
        ("12 Elm Street", "", []),
        ("Springfield", "Portland", ["Springfield", "Portland"]),
    ],
)
def test_only_real_differences_are_marked(left, right, marked):
    sides = mark(left, right)
    assert [piece for side in sides for piece, differs in side if differs] == marked
    assert ["".join(piece for piece, _ in side) for side in sides] == [left, right]
