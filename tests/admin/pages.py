from django.urls import reverse

from tests.support import build

MODELS = {
    "cases": "auditedcase",
    "adjudications": "auditedadjudication",
    "decisions": "decision",
    "events": "event",
}


def url(name, view="changelist", *args):
    return reverse(f"admin:reviewqueue_{MODELS[name]}_{view}", args=args)


def page_of(item):
    return url("cases" if item.is_case else "adjudications", "change", item.pk)


def listed(user, name, **filters):
    response = build.signed_in(user).get(url(name), filters)
    assert response.status_code == 200
    return list(response.context["rows"])


def body(response):
    return response.getvalue().decode()
