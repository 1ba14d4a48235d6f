"""The server's side of a restore. Each bridge's tests have the rest."""

import pytest

from tests.sdk.samples import CASE


@pytest.fixture
def applied(api, reviewer):
    """Applied: `a1` and `a2` of one source, and `b1` of another. `b2` is still waiting."""
    for case_id in "a1", "b1", "a2", "b2":
        origin = {"case_id": case_id, "bridge": "bridge", "source": case_id[0]}
        api.request("POST", "/cases", json=CASE | origin)
        reviewer.decide(case_id, reviewer_id="ann", action="reject")
    *done, _ = api.collect("/deliveries", {"bridge": "bridge"})
    reports = [{"delivery_id": each["delivery_id"], "state": "applied"} for each in done]
    api.request("POST", "/deliveries", json={"items": reports})

    def applied(**query):
        pages = api.pages("/deliveries/applied", {**query, "limit": 1})
        return [each["ids"] for page in pages for each in page.data["items"]]

    return applied


def test_a_source_is_listed_newest_first_and_all_sources_by_their_newest(applied):
    assert applied(source="a") == [["a2"], ["a1"]]
    assert applied() == [["a2"], ["b1"]]


def test_missing_fails_only_an_applied_delivery_and_only_once(applied, api, manager):
    reports = [{"kind": "case", "id": each, "outcome": "missing"} for each in ("a2", "a2", "b2")]
    results = api.request("POST", "/bridges/outcomes", json={"items": reports})["results"]
    assert [result["outcome"] for result in results] == ["created", "exists", "exists"]
    assert (manager.delivery("a2"), manager.delivery("b2")) == ("failed", "waiting")
    assert applied(source="a") == [["a1"]]
