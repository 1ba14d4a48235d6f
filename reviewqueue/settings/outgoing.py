"""Settings for webhooks and notifications. docs/reference.md lists their variables."""

import os
import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from django.core.exceptions import ImproperlyConfigured


def _allowed_networks() -> list[IPv4Network | IPv6Network]:
    listed = os.environ.get("REVIEWQUEUE_WEBHOOK_NETWORKS", "").replace(",", " ").split()
    try:
        return [ip_network(each) for each in listed]
    except ValueError as error:
        raise ImproperlyConfigured(
            f"REVIEWQUEUE_WEBHOOK_NETWORKS must look like 10.1.0.0/16,127.0.0.1: {error}."
        ) from None


def _channels() -> list[tuple[str, str]]:
    """Each `TENANT=URL` as a pair. A URL by itself is for every tenant, and its slug is blank."""
    entries = os.environ.get("REVIEWQUEUE_NOTIFY", "").split()
    named = ((re.fullmatch(r"([\w-]+)=(.*)", entry), entry) for entry in entries)
    return [(match[1], match[2]) if match else ("", entry) for match, entry in named]


WEBHOOK_NETWORKS = _allowed_networks()
NOTIFICATION_CHANNELS = _channels()
