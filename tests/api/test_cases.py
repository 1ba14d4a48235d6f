import json

import pytest

from reviewqueue.models import Event, Item
from tests.support import build, payloads
from tests.support.api import Api, refusal

APPROVE = {"reviewer_id": "ana", "action": "approve"}
RELEASE = {"reviewer_id": "ana", "release_id": "r1"}
MEGABYTE = 2**20


@pytest.fixture
def producer(tenant):
    return Api(tenant)


@pytest.fixture
def desk(tenant):
    return Api(tenant, "read", "decide", name="desk")


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_a_case_goes_from_submission_to_release(producer, desk):
    created = producer.post("/cases", payloads.case(case_id="c"))
    assert (created.status_code, created.json()["status"]) == (201, "pending")
    assert refusal(producer.post("/cases/c/release", RELEASE)) == (409, "wrong_state")

    assert desk.post("/cases/c/decisions", APPROVE).json()["status"] == "approved"

    assert producer.post("/cases/c/release", RELEASE).json() == {"text": payloads.TEXT}
    history = producer.get("/cases/c/decisions").json()["items"]
    assert [(d["action"], d["actor_type"]) for d in history] == [
        ("approve", "token"),
        ("release", "token"),
    ]


def test_a_repeat_is_200_and_other_content_is_409(producer):
    producer.post("/cases", payloads.case(case_id="c"))

    assert producer.post("/cases", payloads.case(case_id="c")).status_code == 200
    assert refusal(producer.post("/cases", payloads.case("Other", case_id="c"))) == (
        409,
        "conflict",
    )


def test_the_default_token_can_neither_decide_nor_read_held_text(producer):
    answers = [
        producer.post("/cases", payloads.case(case_id="c", context={"prompt": payloads.TEXT})),
        producer.get("/cases/c"),
        producer.get("/cases"),
    ]

    assert not any(payloads.TEXT in each.text for each in answers)
    assert refusal(producer.post("/cases/c/decisions", APPROVE)) == (403, "forbidden")
    assert refusal(producer.get("/cases/c", include_candidate="true")) == (403, "forbidden")
    assert refusal(producer.get("/cases", include_candidate="true")) == (403, "forbidden")


def test_a_reader_gets_private_text_only_by_asking_and_each_read_is_recorded(tenant, desk):
    build.case(tenant, case_id="c", metadata={"who": "Jo"})

    unasked = desk.get("/cases/c").json()
    assert (unasked["candidate_text"], unasked["metadata"]) == (None, None)
    asked = desk.get("/cases/c", include_candidate="true").json()
    assert (asked["candidate_text"], asked["metadata"]) == (payloads.TEXT, {"who": "Jo"})
    assert list(Event.objects.filter(action="read").values_list("via", flat=True)) == ["desk"]


def test_typed_reasons_go_to_the_producer_and_to_readers_who_ask(tenant, producer, desk):
    build.decided(build.case(tenant, case_id="c"), "reject", reason="Names Jo")

    def reason(api, **params):
        return api.get("/cases/c/decisions", **params).json()["items"][0]["reason"]

    assert [reason(producer), reason(desk), reason(desk, include_notes="true")] == [
        "Names Jo",
        "",
        "Names Jo",
    ]


def test_a_producer_sees_only_its_own_cases_and_keeps_them_with_a_new_token(tenant):
    build.decided(build.case(tenant, case_id="c"))
    rival = Api(tenant, "submit", "read", name="rival")

    assert Api(tenant, name="rival").get("/cases").json()["items"] == []
    assert refusal(rival.post("/cases/c/release", RELEASE)) == (404, "not_found")
    assert refusal(rival.post("/cases/c/withdraw")) == (404, "not_found")
    assert Api(tenant).post("/cases/c/release", RELEASE).status_code == 200


def test_a_repeated_decision_gets_the_same_answer_even_after_release(tenant, producer, desk):
    build.case(tenant, case_id="c")
    first = desk.post("/cases/c/decisions", APPROVE, key="k")
    producer.post("/cases/c/release", RELEASE)

    again = desk.post("/cases/c/decisions", APPROVE, key="k")

    assert (again.json(), again["Idempotent-Replayed"]) == (first.json(), "true")
    assert refusal(desk.post("/cases/c/decisions", APPROVE)) == (409, "wrong_state")
    other = APPROVE | {"action": "reject"}
    assert refusal(desk.post("/cases/c/decisions", other, key="k")) == (409, "key_reused")


def test_a_withdrawn_case_is_never_released(tenant, producer):
    build.decided(build.case(tenant, case_id="c"))

    assert producer.post("/cases/c/withdraw").json()["status"] == "withdrawn"
    assert producer.post("/cases/c/release", RELEASE).json()["status"] == "withdrawn"


def test_a_token_that_spans_tenants_never_guesses(tenant, other_tenant):
    both = Api([tenant, other_tenant])
    assert refusal(both.post("/cases", payloads.case())) == (422, "invalid")
    assert refusal(both.post("/cases", payloads.case(tenant_id="nobody"))) == (422, "invalid")
    for name in ("acme", "globex"):
        both.post("/cases", payloads.case(case_id="c", tenant_id=name))

    assert refusal(both.get("/cases/c")) == (409, "ambiguous")
    assert both.get("/cases/c", tenant_id="globex").json()["tenant_id"] == "globex"
    assert refusal(both.get("/cases", tenant_id="")) == (422, "invalid")
    assert len(both.get("/cases").json()["items"]) == 2


@pytest.mark.parametrize("case_id", ["a/b c", "患者/é", "line\nbreak", "x" * 200])
def test_ids_in_any_script_work_in_the_path(producer, case_id):
    producer.post("/cases", payloads.case(case_id=case_id))
    path = "".join(f"%{byte:02X}" for byte in case_id.encode())

    assert producer.get(f"/cases/{path}").json()["case_id"] == case_id


@pytest.mark.parametrize("case_id", ["batch", "..", "a/decisions"])
def test_an_id_that_a_path_cannot_hold_goes_in_the_query(producer, case_id):
    producer.post("/cases", payloads.case(case_id=case_id))

    assert producer.get("/cases/-", id=case_id).json()["case_id"] == case_id


def test_lists_page_by_last_update(tenant, producer):
    first, _, _ = (build.case(tenant, case_id=name) for name in "abc")
    build.decided(first)

    page = producer.get("/cases", limit=2).json()
    rest = producer.get("/cases", cursor=page["next_cursor"]).json()

    assert [case["case_id"] for case in page["items"] + rest["items"]] == ["a", "c", "b"]
    assert len(producer.get("/cases", status="pending").json()["items"]) == 2


def test_one_bad_item_in_a_batch_blocks_no_other(producer):
    items = [payloads.case(case_id="a"), {"candidate_text": "x"}, 7, payloads.case(case_id="a")]

    results = producer.post("/cases/batch", {"items": items}).json()["results"]

    assert [each["outcome"] for each in results] == ["created", "refused", "refused", "exists"]
    assert results[1]["error"]["detail"] == "evidence_refs: Field required"


@pytest.mark.parametrize(
    "fields",
    [
        {"candidate_text": "é" * (MEGABYTE // 2)},
        {"context": {"prompt": "x" * (MEGABYTE - 20)}},
        {"metadata": {"k": "x" * 65_000}},
        {"evidence_refs": ["r" * 2000] * 200},
        {"safety_event": nested(64)},
        {"safety_event": {"threshold": 10**400, "observed_score": "high", "hook_id": ["x"]}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_input_just_under_a_limit_is_taken(producer, fields):
    assert producer.post("/cases", payloads.case() | fields).status_code == 201


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ("candidate_text", "é" * (MEGABYTE // 2 + 1), "at most 1 MB"),
        ("candidate_text", " \n", "blank"),
        ("candidate_text", "a\0b", "NUL"),
        ("candidate_text", "a\ud800", "surrogate"),
        ("candidate_text", 7, "string"),
        ("evidence_refs", [], "at least one"),
        ("evidence_refs", "kb://1", "list"),
        ("evidence_refs", ["r"] * 201, "200"),
        ("evidence_refs", ["r" * 2001], "2000"),
        ("evidence_refs", ["\ud800"], "unicode"),
        ("case_id", "x" * 201, "200"),
        ("request_id", "\0", "NUL"),
        ("reason", "\ud800", "unicode"),
        ("metadata", {"k": "x" * 66_000}, "64 KB"),
        ("metadata", {"\0": "x"}, "NUL"),
        ("metadata", {"k": 1}, "string"),
        ("safety_event", {"score": float("nan")}, "NaN"),
        ("safety_event", nested(65), "64 levels"),
        ("context", {"prompt": "x" * MEGABYTE}, "1 MB"),
        ("context", {"promt": "x"}, "Extra"),
        ("priority", "urgent", "critical"),
        ("ttl_seconds", 0, "greater than 0"),
        ("ttl_seconds", 1e18, "less than"),
        ("ttl_seconds", float("nan"), "than"),
        ("candidate", "x", "Extra"),
    ],
    ids=lambda value: ascii(value)[:18],
)
def test_bad_input_is_refused_by_name_and_nothing_is_stored(producer, field, value, problem):
    response = producer.post("/cases", payloads.case() | {field: value})

    assert refusal(response) == (422, "invalid")
    assert response.json()["detail"].startswith(field)
    assert problem in response.json()["detail"]
    assert not Item.objects.exists()


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 100_000, b"9" * 5000],
    ids=lambda body: ascii(body)[:12],
)
def test_a_body_that_is_not_a_json_object_is_refused(producer, body):
    assert refusal(producer.post("/cases", body)) == (422, "invalid")


def test_a_batch_past_its_limits_is_refused_whole(producer):
    many = producer.post("/cases/batch", {"items": [payloads.case()] * 1001})
    large = producer.post("/cases/batch", b" " * (32 * MEGABYTE + 1))

    assert (refusal(many), refusal(large)) == ((422, "invalid"), (413, "too_large"))
    assert not Item.objects.exists()


def test_brackets_in_a_text_are_not_counted_as_lists(producer):
    assert producer.post("/cases", payloads.case('\\"' + "[" * 1_000_001)).status_code == 201


def test_an_unknown_parameter_is_named_and_nothing_is_stored(producer):
    response = producer.post("/cases?tenant=globex", payloads.case())

    detail = "tenant: is not a parameter of this call, which takes tenant_id"
    assert (response.status_code, response.json()["detail"]) == (422, detail)
    assert not Item.objects.exists()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/cases/c?wait=26", (422, "invalid")),
        ("/cases/c?wait=nan", (422, "invalid")),
        ("/cases?status=x", (422, "invalid")),
        ("/cases?cursor=x", (422, "invalid")),
        ("/cases/a%00b", (422, "invalid")),
        ("/cases?tenant_id=%00", (422, "invalid")),
        ("/cases?staus=pending", (422, "invalid")),
        ("/cases?status=pending&status=approved", (422, "invalid")),
        ("/cases/batch", (405, "wrong_method")),
        ("/nothing", (404, "not_found")),
    ],
)
def test_a_bad_address_gets_a_json_error(producer, path, expected):
    assert refusal(producer.get(path)) == expected


@pytest.mark.parametrize("header", [None, "Bearer rq_wrong", "Basic abc", "Bearer é"])
def test_a_call_without_a_valid_token_is_401(client, db, header):
    response = client.get("/api/v1/cases", headers={"Authorization": header} if header else {})

    assert refusal(response) == (401, "unauthorized")
