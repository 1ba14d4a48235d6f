import json
import select
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection

import httpx

from tests.operations.programs import listening
from tests.support import payloads
from tests.support.site import eventually


def test_sigterm_answers_200_waiters_and_finishes_a_request_in_progress(own_site):
    tenant = own_site.tenant()
    token = tenant.token()
    api, headers = own_site.api(token), {"Authorization": f"Bearer {token}"}
    api.post("/cases", json=payloads.case(case_id="c"))
    body = json.dumps(payloads.case(case_id="late")).encode()

    with ExitStack() as stack:
        connect = partial(HTTPConnection, "127.0.0.1", own_site.port, timeout=20)
        slow, *waiters = (stack.enter_context(closing(connect())) for _ in range(202))
        for waiter in waiters:
            waiter.request("GET", "/api/v1/cases/c?wait=25", headers=headers)
        slow.request("POST", "/api/v1/cases", body[:9], headers | {"Content-Length": len(body)})

        def answered():
            # granian can leave the last of a burst without a thread until another request comes.
            httpx.get(f"{own_site.url}/healthz")
            return select.select([waiter.sock for waiter in waiters], [], [], 0.5)[0]

        # There is one too many, and it is sent away once the other 200 are waiting.
        assert len(eventually(answered, 20)) == 1

        own_site.process.terminate()

        answers = [waiter.getresponse() for waiter in waiters]
        assert {(a.status, a.headers["Retry-After"], json.load(a)["status"]) for a in answers} == {
            (200, "1", "pending")
        }
        slow.send(body[9:])
        assert slow.getresponse().status == 201
    assert own_site.process.wait(timeout=20) == 0
    assert own_site.records() == []
    assert not listening(own_site.port)
