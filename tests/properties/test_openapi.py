"""Whatever is sent, valid or not, the answer is one that the OpenAPI document describes."""

import pytest
import requests
import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from reviewqueue.api.root import api
from tests.properties import examples
from tests.support import build, payloads

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
CALLS = [
    (method, path)
    for path, methods in api.get_openapi_schema()["paths"].items()
    for method in methods
]
# What a case needs before a call on it can succeed.
DECIDED_FIRST = {"release": "approve", "retry-payload": "request_retry"}


@pytest.fixture(scope="module")
def schema(program):
    return schemathesis.openapi.from_dict(program.get("/openapi.json").json())


@pytest.fixture(scope="module")
def program(site):
    with site.tenant().api("submit", "read", "decide") as client:
        yield client


@pytest.fixture(scope="module")
def session(program):
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = program.headers["Authorization"]
        yield session


def real_ids(program, path):
    """Makes what the call needs to get past 404 and 409, and returns the fields that name it."""
    name = build.unique("id")
    if "{case_id}" in path:
        program.post("/cases", json=payloads.case(case_id=name)).raise_for_status()
        if action := DECIDED_FIRST.get(path.rpartition("/")[2]):
            program.post(f"/cases/{name}/decisions", json={"reviewer_id": "a", "action": action})
        return {"case_id": name, "version": 1}
    if not any(word in path for word in ("{handle_id}", "deliveries", "outcomes")):
        return {}
    row = payloads.row(handle_id=name, subject=name, bridge="b")
    program.post("/adjudications", json=row).raise_for_status()
    if "deliveries" not in path:
        return {"handle_id": name, "version": 1, "id": name, "kind": "adjudication"}
    decision = {"reviewer_id": "a", "action": "challenger", "version": 1}
    url = program.post(f"/adjudications/{name}/decisions", json=decision).json()["url"]
    return {"delivery_id": int(url.split("/")[-2])}


def aimed(part, ids):
    """A part of a request with real ids, and without those that could only name nothing."""
    if not isinstance(part, dict):
        return part
    dropped = {"tenant_id", "retry_of", "cursor", "id"} - ids.keys()
    part = {name: ids.get(name, value) for name, value in part.items() if name not in dropped}
    if isinstance(part.get("items"), list):
        part["items"] = [aimed(each, ids) for each in part["items"]]
    return part


@pytest.mark.parametrize(("method", "path"), CALLS)
def test_every_answer_is_in_the_document(site, schema, program, session, method, path):
    operation, statuses = schema[path][method], set()

    def send(case):
        if case.query and "wait" in case.query:
            case.query["wait"] = 0.01
        response = case.call(base_url=site.url, session=session, allow_redirects=False, timeout=60)
        case.validate_response(response, checks=CHECKS)
        statuses.add(response.status_code)

    @examples(4)
    @given(operation.as_strategy())
    def with_real_ids(case):
        ids = real_ids(program, path)
        case.path_parameters, case.body = aimed(case.path_parameters, ids), aimed(case.body, ids)
        case.query = aimed(case.query, {})
        send(case)

    @examples(3)
    @given(st.one_of(*map(operation.as_strategy, schemathesis.GenerationMode)))
    def as_generated(case):
        send(case)

    with_real_ids()
    assert min(statuses) < 300
    as_generated()
