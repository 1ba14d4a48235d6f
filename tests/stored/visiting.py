"""What people and programs do in a `Site`'s own Django, where no worker changes anything."""

import json
from datetime import timedelta

from django.test import Client

from reviewqueue.domain import searching, voting
from reviewqueue.domain.audit import scrubbing, verifying
from reviewqueue.domain.insights import rolling
from reviewqueue.domain.webhooks import endpoints, sending
from reviewqueue.models import Item, Tenant, User, Webhook
from tests.support import team

HOST = {"Host": "localhost"}


def browser(username=None):
    client = Client(headers=HOST)
    if username:
        client.force_login(User.objects.get(username=username))
    return client


def api(token, path, body=None, key=None):
    headers = HOST | {"Authorization": f"Bearer {token}"}
    client = Client(headers=headers | ({"Idempotency-Key": key} if key else {}))
    path = f"/api/v1{path}"
    answer = client.get(path) if body is None else client.post(path, body, "application/json")
    assert answer.status_code in {200, 201}, answer.text
    return answer.json()


def answers(token):
    paths = (
        "/cases?include_candidate=true&limit=50",
        "/adjudications?include_values=true&limit=50",
        "/cases/agreed/decisions?include_notes=true",
        "/cases/retry/retry-payload",
        "/deliveries",
    )
    return {path: api(token, path) for path in paths}


def statuses_of_pages():
    """Each item's page, for a manager and a superuser, and each tenant's other pages."""
    manager, superuser = browser("mia"), browser("root")
    items = Item.objects.select_related("tenant")
    visits = [(manager, item.get_absolute_url()) for item in items]
    visits += [(superuser, f"/admin/{it.kind}s/{it.pk}/") for it in items]
    others = ("", "bridges/", "insights/", "audit/", "settings/", "settings/tokens/")
    for tenant in Tenant.objects.all():
        visits += [(manager, tenant.get_absolute_url() + path) for path in others]
        visits += [(manager, each.get_absolute_url()) for each in tenant.webhooks.all()]
    return {path: client.get(path, follow=True).status_code for client, path in visits}


def verify(checkpoints):
    """Returns the tenants that are intact, and raises if one is not."""
    printed, _ = team.run("verify_audit", "--checkpoint", checkpoints)
    return [json.loads(line)["tenant"] for line in printed.splitlines()]


def sign_in(username, password, totp_key):
    """Who is signed in after the password, and after the second step."""
    client = team.sign_in(username, password, headers=HOST)
    after_password = team.signed_in_as(client)
    client.post("/accounts/2fa/authenticate/", {"code": team.totp_code(totp_key)})
    return after_password, team.signed_in_as(client)


def approve_at_once(username, case_id):
    Tenant.objects.update(undo_window=timedelta())
    item = Item.objects.get(public_id=case_id)
    team.vote(item.tenant.memberships.get(user__username=username), item)


def work():
    """What the worker would do at its start, short of sending anything."""
    for job in (voting.commit_due, searching.catch_up, rolling.catch_up, verifying.run_requested):
        while job():
            pass
    scrubbing.scrub()


def try_the_webhook(url):
    Webhook.objects.update(url=url)
    webhook = Webhook.objects.get()
    endpoints.send_test(webhook)
    sending.send_batch(webhook.pk)
