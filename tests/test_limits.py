"""Each limit, just under and far over, against a real server whose memory is capped."""

import json
import resource
import subprocess
from html import escape
from itertools import repeat

import httpx
import pytest

from reviewqueue.domain.limits import KILOBYTE, MEGABYTE, VALUES
from reviewqueue.models import Item, LedgerEntry, Note, Vote
from tests.support import build, payloads
from tests.support.site import MANAGE, Site

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit"),
]

CAP = 768 * MEGABYTE  # thread stacks count
FAR = 8 * MEGABYTE
CSRF = "c" * 32


def capped(process):
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (CAP, CAP))
    return process


def nested(levels, leaf):
    return json.loads("[" * levels + json.dumps(leaf) + "]" * levels)


def row(**fields):
    return payloads.row(subject=build.unique("s")) | fields


def as_parts(form):
    return {"files": {name: (None, str(value)) for name, value in form.items()}}


def stored():
    return [model.objects.count() for model in (Item, LedgerEntry, Note, Vote)]


@pytest.fixture(scope="module")
def tenant(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("limits")) as site:
        capped(site.launch().process)  # its workers, started later, inherit the cap
        yield site.wait().tenant()
        assert [record for record in site.records() if record["level"] == "error"] == []


@pytest.fixture(scope="module")
def api(tenant):
    with tenant.api("submit", "decide") as client:
        yield client


@pytest.fixture(scope="module")
def web(tenant):
    cookies = {"sessionid": tenant.session("mia", "manager"), "csrftoken": CSRF}
    headers = {"X-CSRFToken": CSRF}
    with httpx.Client(base_url=tenant.url, cookies=cookies, headers=headers, timeout=60) as client:
        yield client


@pytest.fixture
def refusal(tenant):
    """Makes a request that must store nothing, and returns its status and text."""

    def refused(send, *args, **kwargs):
        before = tenant.site.run(stored)
        response = send(*args, **kwargs)
        assert tenant.site.run(stored) == before
        return response.status_code, response.text

    return refused


def submit(api, body):
    path = "/adjudications" if "handle_id" in body else "/cases"
    return api.post(path, content=json.dumps(body))


def number_of(response):
    return response.raise_for_status().json()["url"].split("/")[-2]


def page_of(web, number):
    page = web.get(f"items/{number}/").raise_for_status().text
    return page.replace('</span><span class="block">', "")


def test_a_case_at_every_limit_is_shown_decided_released_and_exported(api, web):
    text, name = "é" * (MEGABYTE // 2), "ü /" * 66 + "id"
    refs = [f"{number:03}" + "r" * 1997 for number in range(200)]
    prompt = "p" * (MEGABYTE - len('{"prompt":""}'))
    note = "m" * (64 * KILOBYTE - len('{"k":""}'))
    event = {"k": nested(63, "e" * (64 * KILOBYTE - len('{"k":""}') - 2 * 63))}
    body = payloads.case(text, case_id=name, request_id=name, evidence_refs=refs)
    body |= {"context": {"prompt": prompt}, "metadata": {"k": note}, "safety_event": event}
    who = {"reviewer_id": name}

    number = number_of(submit(api, body | {"reason": "w" * 10_000}))
    decision = who | {"action": "approve", "reason": "d" * 10_000}
    api.post("/cases/-/decisions", params={"id": name}, json=decision)
    released = api.post("/cases/-/release", params={"id": name}, json=who | {"release_id": name})

    assert released.json() == {"text": text}
    page, exported = page_of(web, number), web.post("audit/evaluation-set/").text
    whole = [text, name, prompt, note, *refs[::199], "e" * 65_000, "w" * 10_000, "d" * 10_000]
    assert [each[:9] for each in whole if each not in page] == []
    assert [each[:9] for each in (text, prompt) if each not in exported] == []
    assert name in web.get("audit/export/", params={"format": "csv"}).text


def test_a_conflict_at_every_limit_is_shown_decided_and_exported(api, web):
    old, new = "o" * MEGABYTE, nested(64, "n" * (MEGABYTE - 2 - 2 * 64))
    about = {"handle_id": "h" * 200, "agent_id": "a" * 200, "predicate": "p" * 2000}
    payload = {"k": "x" * (4 * MEGABYTE - len('{"k":""}'))}

    number = number_of(
        submit(api, row(incumbent_value=old, challenger_value=new, request_payload=payload) | about)
    )
    decision = {"reviewer_id": "ana", "action": "challenger", "version": 1}
    api.post(f"/adjudications/{about['handle_id']}/decisions", json=decision).raise_for_status()

    page, exported = page_of(web, number), web.post("audit/evaluation-set/").text
    whole = [old, escape(json.dumps(new)), *about.values()]
    assert [each[:9] for each in whole if each not in page] == []
    assert old in exported


def test_a_full_batch_is_taken_even_in_chunks(api):
    body = json.dumps({"items": [payloads.case("x" * 33_000)] * 1000}).ljust(32 * MEGABYTE)

    results = api.post("/cases/batch", content=iter([body.encode()])).json()["results"]

    assert [each["outcome"] for each in results] == ["created"] * 1000


def test_a_batch_of_nearly_the_most_values_is_taken_whatever_its_strings_hold(api):
    event = {"k": [0.5] * (VALUES // 1000 - 20)}
    items = [payloads.case('\\", [{:' * 1000, safety_event=event)] * 1000

    results = api.post("/cases/batch", json={"items": items}).json()["results"]

    assert [each["outcome"] for each in results] == ["created"] * 1000


FAR_OVER = {
    "candidate_text: must be at most 1 MB": lambda: payloads.case("x" * FAR),
    "context: must be at most 1 MB": lambda: payloads.case(context={"prompt": "x" * FAR}),
    "incumbent_value: must be at most 1 MB": lambda: row(incumbent_value="x" * FAR),
    "challenger_value: must be at most 1 MB": lambda: row(challenger_value=[0] * (VALUES - 99)),
    "request_payload: must be at most 4 MB": lambda: row(request_payload={"k": "x" * FAR}),
    "line.history: must be at most 4 MB": lambda: row(line={"history": [{"k": "x" * FAR}]}),
    "metadata: must be at most 64 KB": lambda: payloads.case(metadata=dict.fromkeys(range(99_999))),
    "safety_event: must be at most 64 KB": lambda: payloads.case(safety_event={"k": "x" * FAR}),
    "evidence_refs: List should have at most 200": lambda: payloads.case(evidence_refs=[""] * 9999),
    "evidence_refs.0: String should have at most 2000": lambda: payloads.case(
        evidence_refs=["x" * FAR]
    ),
    "case_id: String should have at most 200": lambda: payloads.case(case_id="x" * FAR),
    "handle_id: String should have at most 200": lambda: row(handle_id="x" * FAR),
    "subject: String should have at most 2000": lambda: row(subject="x" * FAR),
    "reason: String should have at most 10000": lambda: payloads.case(reason="x" * FAR),
    "challenger_value: JSON may nest at most 64": lambda: row(challenger_value=nested(500, 0)),
    "challenger_value: must not contain NUL": lambda: row(challenger_value=[{"\0": 1}]),
    "challenger_value: must not contain a lone": lambda: row(challenger_value=["\ud800"]),
    "challenger_value: must not contain NaN": lambda: row(challenger_value=[float("nan")]),
    # An error for each of these faults would not fit under the cap.
    "line.history.0: Input should be": lambda: row(line={"history": [0] * (VALUES - 99)}),
    "0: Extra inputs": lambda: payloads.case() | dict.fromkeys(range(490_000), 0),
}


@pytest.mark.parametrize("problem", FAR_OVER)
def test_a_field_far_over_its_limit_is_refused_by_name(api, refusal, problem):
    status, text = refusal(submit, api, FAR_OVER[problem]())

    assert (status, json.loads(text)["detail"][: len(problem)]) == (422, problem)


@pytest.mark.parametrize(
    ("unit", "count", "expected", "problem"),
    [
        (b"{},", 100_000, 422, "items: List should have at most 1000"),
        (b"{},", 11 * 10**6, 422, "body: JSON may hold at most 1,000,000 values and keys"),
        (b'"",', 11 * 10**6, 422, "body: JSON may hold at most 1,000,000 values and keys"),
        (b"0,", 10**6, 422, "body: JSON may hold at most 1,000,000 values and keys"),
        (b"[", 100_000, 422, "body: JSON may nest at most 64"),
        (b"9", 100_000, 422, "body: a whole number may have at most 500 digits"),
        (b" ", 33 * MEGABYTE, 413, "body: must be at most 32 MB"),
    ],
)
def test_a_body_far_over_a_limit_is_refused(api, refusal, unit, count, expected, problem):
    body = b'{"items": [' + unit * count + b"{}]}"

    status, text = refusal(api.post, "/cases/batch", content=body)

    assert (status, json.loads(text)["detail"][: len(problem)]) == (expected, problem)


def test_a_body_sent_in_chunks_is_cut_off_at_the_limit(api, refusal):
    chunks = repeat(b" " * MEGABYTE, 100)

    status, text = refusal(api.post, "/cases", content=chunks)

    assert (status, json.loads(text)["detail"]) == (413, "body: must be at most 32 MB")


def test_refused_bodies_do_not_pile_up(api):
    body = json.dumps(payloads.case("x" * 31 * MEGABYTE)).encode()

    assert {api.post("/cases", content=body).status_code for _ in range(16)} == {422}


def test_an_edit_of_a_megabyte_is_what_goes_out(api, web):
    number, edit = number_of(submit(api, payloads.case(case_id="edited"))), "é\n" * (MEGABYTE // 3)
    form = {"item": number, "version": 1, "action": "approve", "reason": "r\r\n" * 5000}

    web.post("review/", **as_parts(form | {"edit": edit.replace("\n", "\r\n")})).raise_for_status()

    released = api.post("/cases/edited/release", json={"reviewer_id": "a", "release_id": "r"})
    assert released.json() == {"text": edit}


@pytest.mark.parametrize(
    ("path", "field", "size", "expected", "problem"),
    [
        ("review/", "edit", 2 * MEGABYTE, 422, "at most 1 MB"),
        ("review/", "reason", 200_000, 422, "at most 10000 characters"),
        ("items/{}/comment/", "comment", 200_000, 422, "at most 10000 characters"),
        ("items/{}/hand-over/", "note", 200_000, 422, "at most 10000 characters"),
        ("items/{}/withdraw/", "reason", 200_000, 422, "at most 10000 characters"),
        ("review/", "reason", MEGABYTE, 413, "at most 256 KB"),
        ("review/", "edit", 9 * MEGABYTE, 413, "at most 8 MB"),
    ],
)
def test_a_form_far_over_a_limit_is_refused(
    api, web, refusal, path, field, size, expected, problem
):
    number = number_of(submit(api, payloads.case()))
    page_of(web, number)  # a first view is recorded
    form = {"item": number, "version": 1, "action": "approve", "to": "managers", field: "x" * size}
    body = as_parts(form) if field == "edit" else {"data": form}

    status, text = refusal(web.post, path.format(number), **body)

    assert (status, problem in text) == (expected, True)


def test_an_upload_is_refused_before_it_is_spooled_to_disk(web, refusal):
    files = {"checkpoint": b"x" * 9 * MEGABYTE}

    assert refusal(web.post, "audit/", files=files)[0] == 413


def test_a_charset_changes_nothing(api, tenant):
    headers = {"Content-Type": "application/json; charset=hex"}

    assert api.get("/tenants", params={"tenant_id": tenant.id}, headers=headers).status_code == 200


def test_an_import_takes_what_is_under_and_names_what_is_over(tenant, tmp_path):
    with (file := tmp_path / "items.jsonl").open("w") as stream:
        print(json.dumps(payloads.case("x" * FAR)), file=stream)
        print("[" + "{}," * 11 * 10**6 + "{}]", file=stream)
        print("x" * 33 * MEGABYTE, file=stream)
        print(json.dumps(payloads.case("é" * (MEGABYTE // 2))), file=stream)

    command = [*MANAGE, "import_items", tenant.slug, file]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    out, errors = capped(subprocess.Popen(command, env=tenant.site.env, **pipes)).communicate()

    assert out == b"Imported 1; 0 already here.\n"
    assert errors.decode().splitlines() == [
        "line 1: candidate_text: must be at most 1 MB",
        "line 2: JSON may hold at most 1,000,000 values and keys",
        "line 3: a line can be at most 32 MB",
        "CommandError: 3 could not be imported.",
    ]
