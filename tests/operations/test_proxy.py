"""Behind nginx as the manual sets it up, with nothing but REVIEWQUEUE_URL set."""

import re
import ssl
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.operations import inside
from tests.operations.programs import program, start_nginx
from tests.support import payloads
from tests.support.site import Site, eventually, free_port
from tests.support.team import PASSWORD

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8"),
]


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    program("nginx")
    folder, port = tmp_path_factory.mktemp("proxied"), free_port()
    with Site(folder, REVIEWQUEUE_URL=f"https://127.0.0.1:{port}") as site:
        site.start()
        with start_nginx(folder, port, site.port) as nginx:
            yield site
            nginx.terminate()


@pytest.fixture
def visit(proxied):
    """`visit(address)` is a browser at that address. `direct` goes round the proxy."""
    public = proxied.env["REVIEWQUEUE_URL"]
    trust = ssl.create_default_context(cafile=proxied.folder / "cert.pem")
    with ExitStack() as stack:
        yield lambda address="127.0.0.2", direct=False: stack.enter_context(
            httpx.Client(
                base_url=proxied.url if direct else public,
                headers={"Origin": public},
                transport=httpx.HTTPTransport(verify=trust, local_address=address),
                timeout=30,
            )
        )


def try_to_sign_in(browser, claiming):
    token = "a" * 32  # by hand, because a secure cookie would not go to the plain port
    headers = {"Cookie": f"csrftoken={token}", "X-CSRFToken": token, "X-Forwarded-For": claiming}
    return browser.post("/accounts/login/", data={"login": "ana"}, headers=headers).status_code


def test_a_reviewer_signs_in_and_decides_with_htmx(proxied, visit):
    tenant, browser = proxied.tenant(), visit()
    proxied.run("make_member", tenant.slug, "ana", "reviewer")
    proxied.run(inside.give_password, "ana")
    producer = {"Authorization": f"Bearer {tenant.token()}"}
    browser.post("/api/v1/cases", json=payloads.case(case_id="c"), headers=producer)
    review = f"/t/{tenant.slug}/review/"

    def hidden_fields(page):
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))

    form = browser.get(review, follow_redirects=True)
    typed = {"login": "ana", "password": PASSWORD}
    page = browser.post(form.url, data=hidden_fields(form) | typed, follow_redirects=True)
    choice = hidden_fields(page) | {"action": "approve"}
    decided = browser.post(review, data=choice, headers={"HX-Request": "true"})

    assert (page.url, decided.status_code) == (browser.base_url.join(review), 200)
    case = browser.get("/api/v1/cases/c", params={"wait": 20}, headers=producer)
    assert case.json()["status"] == "approved"
    assert {c.name: c.secure for c in browser.cookies.jar}.items() >= {
        ("csrftoken", True),
        ("sessionid", True),
    }
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"


def test_a_printed_link_opens_through_the_proxy(proxied, visit):
    printed = proxied.command("add_member", proxied.tenant().slug, "newcomer").stdout
    (link,) = re.findall(r"https://\S+", printed)

    assert link.startswith(proxied.env["REVIEWQUEUE_URL"])
    assert visit().get(link).status_code == 200


@pytest.mark.parametrize(
    ("guesser", "bystander", "direct"),
    [("127.0.0.3", "127.0.0.4", False), ("127.0.0.5", "127.0.0.6", True)],
    ids=["through the proxy", "round it"],
)
def test_throttling_counts_the_real_client_whoever_it_claims_to_be(
    visit, guesser, bystander, direct
):
    browser = visit(guesser, direct)

    tries = [try_to_sign_in(browser, claiming=f"192.0.2.{n}") for n in range(31)]

    assert tries == [200] * 30 + [429]
    assert try_to_sign_in(visit(bystander, direct), claiming=guesser) == 200


def test_what_the_proxy_received_over_plain_http_is_sent_to_https(proxied):
    answer = httpx.get(f"{proxied.url}/accounts/login/", headers={"X-Forwarded-Proto": "http"})

    assert answer.status_code == 301
    assert answer.headers["Location"] == f"{proxied.env['REVIEWQUEUE_URL']}/accounts/login/"


def test_the_deployment_checks_are_clean(proxied):
    checked = proxied.command("check", "--deploy", "--fail-level=WARNING")

    assert (checked.returncode, checked.stderr) == (0, "")


def test_an_export_that_fails_half_way_does_not_pass_for_a_whole_one(proxied, visit):
    tenant, token = proxied.tenant(), "a" * 32
    proxied.run(inside.damage_a_decided_case, tenant.slug)
    cookie = f"sessionid={tenant.session('mia', 'manager')}; csrftoken={token}"
    headers = {"Cookie": cookie, "X-CSRFToken": token}

    with pytest.raises(httpx.HTTPError):
        visit().post(f"/t/{tenant.slug}/audit/evaluation-set/", headers=headers).raise_for_status()

    assert eventually(lambda: "broken off" in proxied.log.read_text())
    assert "JSONDecodeError" in [each.get("error") for each in proxied.records()]
    assert "line 1 column 1" not in proxied.log.read_text()  # another error's might quote the text
