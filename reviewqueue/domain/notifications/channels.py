"""Where notifications go. apprise connects wherever a URL says, so only the operator sets them."""

import logging
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core import checks
from django.utils.crypto import salted_hmac


@dataclass(frozen=True)
class Channel:
    number: int  # its place in REVIEWQUEUE_NOTIFY, which is all that a log may say of it
    slug: str  # blank for every tenant
    url: str = field(repr=False)

    @property
    def key(self) -> str:
        return salted_hmac("reviewqueue.channels", self.url, algorithm="sha256").hexdigest()

    def send(self, title: str, body: str) -> bool:
        return bool(self.service().notify(body, title, "warning", body_format="text"))

    def service(self) -> Any:
        """It is false if apprise does not understand the URL."""
        import apprise  # an extra, and slow to load

        logging.getLogger("apprise").disabled = True  # it quotes URLs and services' answers
        return apprise.Apprise([self.url], apprise.AppriseAsset(app_id="reviewqueue"))


def configured() -> list[Channel]:
    listed = enumerate(settings.NOTIFICATION_CHANNELS, 1)
    return [Channel(number, slug, url) for number, (slug, url) in listed]


@checks.register
def check(**_: Any) -> list[checks.CheckMessage]:
    if configured() and not find_spec("apprise"):
        return [checks.Error("REVIEWQUEUE_NOTIFY needs `pip install 'reviewqueue[notify]'`.")]
    return [
        checks.Error(f"Entry {each.number} of REVIEWQUEUE_NOTIFY is not a URL that apprise knows.")
        for each in configured()
        if not each.service()
    ]
