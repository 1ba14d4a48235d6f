import json

import pytest

from reviewqueue.domain import expiry
from tests.support import build, payloads
from tests.support.api import Api, refusal


@pytest.fixture
def producer(tenant):
    return Api(tenant)


@pytest.fixture
def desk(tenant):
    return Api(tenant, "read", "decide", name="desk")


def decide(desk, handle, action, version):
    body = {"reviewer_id": "ana", "action": action, "version": version}
    return desk.post(f"/adjudications/{handle}/decisions", body)


def verdicts(delivery):
    return [(each["handle_id"], each["verdict"]) for each in delivery["verdicts"]]


def test_one_decision_settles_the_whole_line_and_is_delivered_until_reported(producer, desk):
    rows = [payloads.row("Alice", name, handle_id=name) for name in ("Bob", "Carol")]
    producer.post("/adjudications/batch", {"items": rows})

    assert decide(desk, "Bob", "challenger", 1).json()["verdict"] == "Affirm"

    (delivery,) = producer.get("/deliveries").json()["items"]
    assert verdicts(delivery) == [("Carol", "Deny"), ("Bob", "Affirm")]
    assert delivery["winner"] == {"handle_id": "Bob", "claim_ref": "ref-Bob"}
    provenance = delivery["verdicts"][0]["evidence_provenance"]
    assert provenance == {"type": "External", "kind": "ExternalFirstHand"}
    report = {"items": [{"delivery_id": delivery["delivery_id"], "state": "applied"}]}
    outcomes = [producer.post("/deliveries", report).json()["results"][0]["outcome"] for _ in "ab"]
    assert outcomes == ["created", "exists"]
    assert producer.get("/deliveries").json()["items"] == []
    assert desk.get("/adjudications/Carol").json()["delivery"] == "applied"


def test_a_decision_on_a_line_that_has_grown_is_stale(producer, desk):
    for name in ("Bob", "Carol"):
        producer.post("/adjudications", payloads.row("Alice", name, handle_id=name))

    assert refusal(decide(desk, "Bob", "challenger", 1)) == (409, "stale")


def test_values_need_the_read_scope_and_an_explicit_request(tenant, producer, desk):
    build.conflict(tenant, 70, 70.0, handle_id="h", request_payload=None)

    assert desk.get("/adjudications/h").json()["subject"] is None
    assert refusal(producer.get("/adjudications/h", include_values="true")) == (403, "forbidden")
    (row,) = desk.get("/adjudications", include_values="true").json()["items"]
    assert json.dumps([row["incumbent_value"], row["challenger_value"]]) == "[70, 70.0]"


def test_deliveries_go_only_to_their_own_producer_and_bridge(tenant, producer):
    item = build.decided(build.conflict(tenant, handle_id="h", bridge="north"), "abstain")
    rival = Api(tenant, name="rival")

    assert producer.get("/deliveries").json()["items"] == []
    assert rival.get("/deliveries", bridge="north").json()["items"] == []
    report = rival.post("/deliveries", {"items": [{"delivery_id": item.pk, "state": "applied"}]})
    assert report.json()["results"][0]["error"]["code"] == "not_found"
    (delivery,) = producer.get("/deliveries", bridge="north").json()["items"]
    assert (verdicts(delivery), delivery["winner"]) == ([("h", "Unknown")], None)


def test_a_failure_needs_a_cause(tenant, producer):
    item = build.decided(build.conflict(tenant, handle_id="h"), "incumbent")
    failed = {"delivery_id": item.pk, "state": "failed"}

    results = producer.post("/deliveries", {"items": [failed, failed | {"cause": "refused"}]})

    assert [each["outcome"] for each in results.json()["results"]] == ["refused", "created"]
    assert producer.get("/adjudications/h").json()["delivery_cause"] == "refused"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("challenger_value", "x" * (2**20 + 1)),
        ("incumbent_value", [float("inf")]),
        ("queued_at", "2027-01-02T12:00:00"),
        ("expires_at", "0001-01-01T00:00:00+14:00"),
        ("subject", ""),
        ("status", "resolved"),
    ],
    ids=lambda value: ascii(value)[:18],
)
def test_a_bad_row_is_refused_by_name(producer, field, value):
    response = producer.post("/adjudications", payloads.row() | {field: value})

    assert (response.status_code, response.json()["detail"].split(":")[0]) == (422, field)


def test_the_feed_resumes_from_its_cursor_and_holds_only_what_the_token_may_see(tenant, producer):
    for name in "ab":
        build.decided(build.case(tenant, case_id=name))
    build.decided(build.case(tenant, case_id="theirs", producer="rival"))

    first = producer.get("/decisions", limit=1).json()
    second = producer.get("/decisions", after=first["next_cursor"]).json()
    third = producer.get("/decisions", after=second["next_cursor"]).json()

    assert [[each["id"] for each in feed["items"]] for feed in (first, second, third)] == [
        ["a"],
        ["b"],
        [],
    ]


def test_a_full_batch_can_be_repeated_listed_expired_and_delivered(tenant, producer):
    past = "2020-01-01T00:00:00Z"
    batch = {"items": [payloads.row(subject=f"s{n}", expires_at=past) for n in range(1000)]}
    cases = {"items": [payloads.case(case_id=f"c{n}") for n in range(1000)]}
    for outcome in ("created", "exists"):
        for path, body in (("/adjudications/batch", batch), ("/cases/batch", cases)):
            results = producer.post(path, body).json()["results"]
            assert [each["outcome"] for each in results] == [outcome] * 1000
    expiry.sweep()

    for path in ("/adjudications", "/cases", "/deliveries", "/decisions"):
        assert len(producer.get(path, limit=1000).json()["items"]) == 1000


def test_a_key_is_not_replayed_for_another_winner(tenant, desk):
    for name in ("Bob", "Carol"):
        build.conflict(tenant, "Alice", name, handle_id=name)
    body = {"reviewer_id": "ana", "action": "challenger", "version": 2}

    answers = [
        desk.post(f"/adjudications/{h}/decisions", body, key="k") for h in ("Bob", "Bob", "Carol")
    ]

    assert [each.status_code for each in answers] == [200, 200, 409]
