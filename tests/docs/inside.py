"""What these tests run in a `Site`'s own Django."""

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.webhooks import endpoints
from reviewqueue.models import Tenant, Webhook


def add_webhook(url):
    """Returns its secret."""
    return endpoints.add(Tenant.objects.get(slug="acme"), url, ["item.decided"], by=OPERATOR)[1]


def remove_webhook():
    endpoints.remove(Webhook.objects.get(), by=OPERATOR)
