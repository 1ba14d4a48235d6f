from django.utils import timezone

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.webhooks import endpoints, sending
from reviewqueue.models import Message, Tenant, Webhook


def add(tenant, url, topics=endpoints.TOPICS):
    webhook, webhook.plain_secret = endpoints.add(tenant, url, topics, by=OPERATOR)
    return webhook


def add_inside(slug, url):
    """For `Site.run`. Returns the secret."""
    return add(Tenant.objects.get(slug=slug), url).plain_secret


def send(webhook):
    while sending.send_batch(webhook.pk):
        pass


def skip_the_wait():
    Webhook.objects.update(resting_until=timezone.now())
    Message.objects.filter(state="waiting").update(due_at=timezone.now())


def outcomes():
    rows = Message.objects.order_by("pk").values_list("state", "attempts", "status", "problem")
    return [(state, attempts, status or problem) for state, attempts, status, problem in rows]
