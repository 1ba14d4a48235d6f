"""A request whose connection ends before its body does changes nothing."""

import socket
from http.client import HTTPResponse

import httpx
import pytest

from reviewqueue.models import Vote
from tests.support import payloads

CSRF = "c" * 32
EDIT = "Take 50 mg unless allergic"
ENCODINGS = {
    "plain": lambda form: {"data": form},
    "multipart": lambda form: {"files": {name: (None, value) for name, value in form.items()}},
}


def edits(slug):
    return list(Vote.objects.filter(tenant__slug=slug).values_list("edit", flat=True))


def status_if_cut_off(request, before, length):
    whole = request.read()
    body = whole[: whole.index(before)]
    if length == "what is left":
        request.headers["Content-Length"] = str(len(body))
    elif length == "chunked":
        del request.headers["Content-Length"]
        request.headers["Transfer-Encoding"] = "chunked"
        body = b"%x\r\n%b" % (len(whole), body)
    head = [b"POST %b HTTP/1.1" % request.url.raw_path, *map(b": ".join, request.headers.raw)]
    with socket.create_connection((request.url.host, request.url.port), timeout=30) as connection:
        connection.sendall(b"\r\n".join([*head, b"", body]))
        if length != "what is left":  # after a whole request, the server would just hang up too
            connection.shutdown(socket.SHUT_WR)
        with HTTPResponse(connection) as response:
            response.begin()
            return response.status


@pytest.mark.parametrize(
    ("encoding", "length", "expected"),
    [
        ("plain", "whole", 400),
        ("plain", "chunked", 411),
        ("multipart", "whole", 400),
        ("multipart", "chunked", 411),
        ("multipart", "what is left", 400),
    ],
)
def test_half_of_an_edit_is_not_approved(site, encoding, length, expected):
    tenant = site.tenant()
    number = tenant.api().post("/cases", json=payloads.case()).json()["url"].split("/")[-2]
    form = {"item": number, "version": "1", "action": "approve", "edit": EDIT}
    cookies = {"sessionid": tenant.session("ana", "reviewer"), "csrftoken": CSRF}
    with httpx.Client(base_url=tenant.url, cookies=cookies, headers={"X-CSRFToken": CSRF}) as web:
        cut = web.build_request("POST", "review/", **ENCODINGS[encoding](form))

        status = status_if_cut_off(cut, b"unless", length)

        assert (status, site.run(edits, tenant.slug)) == (expected, [])
        assert not web.post("review/", **ENCODINGS[encoding](form)).is_error


@pytest.mark.parametrize("length", ["whole", "chunked"])
@pytest.mark.parametrize("before", [b"{", b"}"])
def test_half_of_a_call_decides_nothing(site, before, length):
    api = site.tenant().api("submit", "decide")
    api.post("/cases", json=payloads.case(case_id="c"))
    decision = {"reviewer_id": "ana", "action": "approve"}
    cut = api.build_request("POST", "/cases/c/decisions", json=decision)

    status = status_if_cut_off(cut, before, length)

    assert (status, api.get("/cases/c").json()["status"]) == (422, "pending")
