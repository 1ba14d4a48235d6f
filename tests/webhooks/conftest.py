from ipaddress import ip_network

import pytest

from tests.webhooks import support
from tests.webhooks.receiver import Receiver


@pytest.fixture
def receiver(settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def webhook(tenant, receiver):
    return support.add(tenant, receiver.url)
