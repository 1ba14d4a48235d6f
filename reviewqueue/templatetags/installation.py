"""What templates need to know of the settings."""

from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def public_url() -> str:
    return settings.PUBLIC_URL


@register.simple_tag
def sends_mail() -> bool:
    return bool(settings.EMAIL_HOST)
