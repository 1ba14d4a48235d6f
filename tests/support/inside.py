"""What a `Site` runs in its own Django, on its own database."""

from django.conf import settings
from django.core.management import call_command

from reviewqueue.models import Tenant, User
from tests.support import build


def migrate():
    call_command("migrate", verbosity=0)


def make_tenant(slug, **policy):
    build.tenant(slug, **policy)


def make_token(slugs, scopes, name):
    return build.token(list(Tenant.objects.filter(slug__in=slugs)), *scopes, name=name)


def make_member(slug, username, role):
    build.member(Tenant.objects.get(slug=slug), username, role)


def make_auditor(username):
    build.auditor(username)


def session_of(username):
    client = build.signed_in(User.objects.get(username=username))
    return client.cookies[settings.SESSION_COOKIE_NAME].value
