"""Template tags and filters, available in every template."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from reviewqueue.domain import transitions
from reviewqueue.domain.team import access
from reviewqueue.models import Kind, Tenant, User
from reviewqueue.web.presentation import text

register = template.Library()

UNITS = (("year", 31_536_000), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


@register.filter
def reveal(value: Any) -> SafeString:
    """Use this for everything that a producer or a person wrote."""
    return text.reveal(str(value))


@register.filter
def moment(at: datetime) -> SafeString:
    """A date and time, which the page's script rewrites in the reader's zone."""
    utc = at.astimezone(UTC)
    label = f"{utc.day} {utc:%b %Y, %H:%M} UTC"
    return format_html('<time datetime="{}" data-absolute>{}</time>', _iso(at), label)


@register.filter
def span(at: datetime) -> SafeString:
    """How far a time is from now, as in "3 hours", with the exact time on hover."""
    seconds = abs((timezone.now() - at).total_seconds())
    unit, size = next((each for each in UNITS if seconds >= each[1]), UNITS[-1])
    count = int(seconds // size)
    label = f"{count} {unit}{'' if count == 1 else 's'}"
    return SafeString(f'<time datetime="{_iso(at)}">{label}</time>')  # neither part is input


@register.simple_tag
def attempt_field() -> SafeString:
    """Names this copy of a form, so that a view can tell when it is sent again."""
    return SafeString(f'<input type="hidden" name="attempt" value="{uuid4().hex}">')


@register.simple_tag
def tenants_of(user: User) -> list[Tenant]:
    return access.joined_by.objects(user.pk)


@register.simple_tag
def key_groups() -> list[tuple[str, list[transitions.Transition]]]:
    return [(f"{kind.label}s", transitions.choices(kind)) for kind in Kind]


@register.simple_tag
def public_url() -> str:
    return settings.PUBLIC_URL


@register.simple_tag
def sends_mail() -> bool:
    return bool(settings.EMAIL_HOST)


@register.filter
def audits(user: User) -> bool:
    return access.audits(user)


def _iso(at: datetime) -> str:
    return at.isoformat(timespec="seconds")
