"""What the tests of accounts and teams share."""

import re
import time
from base64 import b32decode
from io import StringIO
from unittest.mock import patch

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.management import call_command
from django.test import Client

from reviewqueue.domain import voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Event
from tests.support import build

PASSWORD = "correct horse battery"
NEW_PASSWORD = "staple lantern orchard"


def passwords(password=NEW_PASSWORD):
    return {"password": password, "again": password}


def with_password(who):
    user = getattr(who, "user", who)
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(username, password=PASSWORD, **client_options):
    """Returns the client, signed in or not."""
    client = Client(**client_options)
    client.post("/accounts/login/", {"login": username, "password": password})
    return client


def signed_in_as(client):
    user = client.get("/accounts/login/").wsgi_request.user
    return user.username if user.is_authenticated else None


def link_in(text):
    """The one-time link that a page or a command's output holds."""
    (link,) = re.findall(r"http://[^/\s]+/(?:join|reset|set-up)/[\w-]+/", text)
    return link


def errors(response):
    """The form's messages by field, each of which must also be on the page."""
    found = {field: list(problems) for field, problems in response.context["form"].errors.items()}
    for field in found.keys() - {"__all__"}:
        assert f'id="id_{field}_error"' in response.text
    return found


def events(tenant):
    entries = Event.objects.filter(tenant=tenant).exclude(action="viewed").order_by("sequence")
    return [(entry.action, entry.actor, entry.detail) for entry in entries]


def vote(member, item, action="approve", **choice):
    """Returns the item as the vote left it."""
    voting.cast(member, item.pk, Choice(Action(action), build.fresh(item).version, **choice))
    return build.fresh(item)


def totp_code(key, seconds_from_now=0):
    """As an authenticator app makes it, independently of the code under test."""
    generator = TOTP(b32decode(key), 6, SHA1(), 30)
    return generator.generate(time.time() + seconds_from_now).decode()


def run(command, *arguments, stdin=""):
    """A management command's standard output and error."""
    out, err = StringIO(), StringIO()
    with patch("sys.stdin", StringIO(stdin)):
        call_command(command, *arguments, stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()
