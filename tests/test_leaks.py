"""Walks every URL there is, as everyone who must not see a tenant's text.

Routes come from the URLconf, so a new one is covered as soon as it exists.
"""

import re
from itertools import product

import httpx
import pytest
from django.apps import apps
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from reviewqueue.domain import routing, searching, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Decision, LedgerEntry, Tenant, User
from tests.support import build, inside
from tests.support.site import Site

PLANTED = {
    "candidate",
    "prompt",
    "original",
    "excerpt",
    "metadata",
    "event",
    "edit",
    "typed",
    "comment",
    "agent",
    "subject",
    "predicate",
    "incumbent",
    "challenger",
    "history",
    "bridge",
}
SECRET = re.compile(r"xq7([a-z]+)xq7")
CSRF = "c" * 32


def secret(name):
    return f"xq7{name}xq7"


def plant():
    """Returns the values that a route's parameters can take, and everyone's headers."""
    victim, other = build.tenant("victim"), build.tenant("other")
    manager = build.member(victim, "mia", "manager")
    case = build.case(
        victim,
        secret("candidate"),
        case_id="the-case",
        metadata={"note": secret("metadata")},
        safety_event={"hook_id": "hook", "attributes": {"prompt": secret("event")}},
        context={
            "prompt": secret("prompt"),
            "original_text": secret("original"),
            "evidence": {"kb://refunds": secret("excerpt")},
        },
    )
    routing.comment(case, secret("comment"), by=manager)
    choice = Choice(Action.APPROVE, 1, edit=secret("edit"), reason=secret("typed"))
    voting.cast(manager, case.pk, choice)
    line = build.conflict(
        victim,
        secret("incumbent"),
        secret("challenger"),
        handle_id="the-row",
        agent_id=secret("agent"),
        subject=secret("subject"),
        predicate=secret("predicate"),
        bridge=secret("bridge"),
        request_payload=None,
        line={"history": [{"value": secret("history")}]},
    )
    searching.catch_up()

    build.member(other, "oscar", "manager")
    build.auditor("audrey")
    User.objects.create(username="root", is_superuser=True, is_staff=True)
    people = {name: inside.session_of(name) for name in ("mia", "oscar", "audrey", "root")}
    tokens = {
        "its own reader": build.token([victim], "read", name="reader"),
        "another tenant's token": build.token([other], "submit", "read", "decide"),
        "another producer's token": build.token([victim], "submit", name="rival"),
    }
    headers = {"anonymous": {"Cookie": f"csrftoken={CSRF}"}}
    headers |= {n: {"Cookie": f"csrftoken={CSRF}; sessionid={s}"} for n, s in people.items()}
    headers |= {n: {"Authorization": f"Bearer {token}"} for n, token in tokens.items()}
    entry = LedgerEntry.objects.get(action="approve")
    numbers = sorted({case.pk, line.pk, line.adjudications.get().pk, entry.pk})
    return list(map(str, numbers)), headers


def decisions():
    return Decision.objects.filter(tenant=Tenant.objects.get(slug="victim")).count()


def routes(patterns, prefix=""):
    for each in patterns:
        regex = prefix + each.pattern.regex.pattern.removeprefix("^")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, regex)
        else:
            yield from normalize(regex)


def paths(numbers):
    known = {
        "tenant": ["victim", "other"],
        "case_id": ["the-case"],
        "handle_id": ["the-row"],
        "pk": numbers,
        "object_id": numbers,
    }
    anything = [numbers[0], "victim", "the-case", "reviewqueue"]
    found = set()
    for template, names in routes(get_resolver().url_patterns):
        for values in product(*(known.get(name, anything) for name in names)):
            found.add("/" + template % dict(zip(names, values, strict=True)))
    return sorted(found, key=lambda path: ("logout" in path, path))


ASKING_THE_API = [
    {"include_candidate": "true"},
    {"include_candidate": "true", "id": "the-case"},
    {"include_values": "true"},
    {"include_notes": "true"},
]


def walk(site, numbers, headers, methods=("GET", "POST"), under="/"):
    """Returns each planted string that was seen, with where."""
    asking = {
        "status": "all",
        "action": "abstain",
        "item": numbers[1],
        "version": "1",
    }
    body = {"reviewer_id": "eve", "release_id": "r"}
    seen = {}
    with httpx.Client(base_url=site.url, headers=headers | {"X-CSRFToken": CSRF}) as client:
        for path in (each for each in paths(numbers) if each.startswith(under)):
            # The API refuses a parameter that a call does not take, so it is asked one at a time.
            queries = ASKING_THE_API if path.startswith("/api/") else [asking]
            requests = [{"method": "GET", "params": query} for query in ({}, *queries)]
            if "POST" in methods:
                payload = {"json": body} if path.startswith("/api/") else {"data": asking}
                requests.append({"method": "POST", **payload})
            for request in requests:
                response = client.request(url=path, timeout=60, **request)
                assert response.status_code < 500, path
                seen |= dict.fromkeys(SECRET.findall(f"{response.headers}{response.text}"), path)
    return seen


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("leaks")) as site:
        yield site.start(), *site.run(plant)


def get(planted, who, path, **params):
    site, _, headers = planted
    return httpx.get(site.url + path, params=params, headers=headers[who])


def test_the_walk_finds_every_planted_string_for_a_member(planted):
    site, numbers, headers = planted

    assert set(walk(site, numbers, headers["mia"], methods=["GET"])) == PLANTED


def test_the_walk_finds_text_through_the_api_for_a_token_that_may_read(planted):
    site, numbers, headers = planted

    seen = walk(site, numbers, headers["its own reader"], methods=["GET"], under="/api/")

    assert {"prompt", "challenger", "typed"} <= seen.keys()


@pytest.mark.parametrize("who", ["audrey", "root"])
def test_an_auditor_sees_the_item_with_its_text_hidden(planted, who):
    page = get(planted, who, f"/t/victim/items/{planted[1][0]}/").text

    assert "The text is hidden" in page
    assert "the-case" in page


def test_to_an_outsider_a_tenant_looks_like_one_that_does_not_exist(planted):
    real, unreal = (get(planted, "oscar", f"/t/{slug}/") for slug in ("victim", "nothing"))

    assert (real.status_code, real.text) == (404, unreal.text)


@pytest.mark.parametrize("who", ["audrey", "root"])
def test_the_inboxs_search_and_filters_cannot_probe_for_text(planted, who):
    def rows(person, **params):
        page = get(planted, person, "/t/victim/", status="all", **params).text
        return re.findall(r"/items/(\d+)/", page)

    for name, right in (("q", secret("candidate")), ("agent", secret("agent"))):
        assert rows("mia", **{name: right}) != rows("mia", **{name: "wrong"})
        assert rows(who, **{name: right}) == rows(who, **{name: "wrong"})


@pytest.mark.parametrize(
    "who",
    [
        "oscar",
        "root",
        "another tenant's token",
        *(
            pytest.param(who, marks=pytest.mark.slow)
            for who in ("anonymous", "audrey", "another producer's token")
        ),
    ],
)
def test_no_url_shows_an_outsider_private_text_or_lets_them_decide(planted, who):
    site, numbers, headers = planted
    before = site.run(decisions)

    assert walk(site, numbers, headers[who]) == {}
    assert site.run(decisions) == before
    assert not SECRET.search(site.log.read_text())


def test_no_model_prints_private_text(db):
    plant()
    models = [m for m in apps.get_app_config("reviewqueue").get_models() if m._meta.managed]
    printed = [f"{row} {row!r}" for model in models for row in model.objects.all()]

    assert len(printed) > 10
    assert not SECRET.search(" ".join(printed))
