"""The people on the other side of the client."""

from dataclasses import dataclass

from reviewqueue.domain import deliveries, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Tenant
from tests.support import build
from tests.support.site import SiteTenant, eventually


def first_pending(queue):
    return eventually(lambda: queue.list_cases(status="pending"))[0]


@dataclass
class Manager:
    """Does what the API has no call for, inside the server's own Django."""

    tenant: SiteTenant

    def edit(self, case_id, text):
        self.tenant.site.run(_approve_with_edit, self.tenant.slug, case_id, text)

    def pause(self, paused):
        self.tenant.site.run(_pause, self.tenant.slug, paused)

    def delivery(self, case_id):
        return self.tenant.site.run(_delivery, self.tenant.slug, case_id)

    def send_again(self, case_id):
        self.tenant.site.run(_send_again, self.tenant.slug, case_id)


def _approve_with_edit(slug, case_id, text):
    item = _item(slug, case_id)
    choice = Choice(Action.APPROVE, item.version, edit=text)
    voting.cast(build.member(item.tenant, "mia", "manager"), item.pk, choice)


def _delivery(slug, case_id):
    return _item(slug, case_id).delivery


def _send_again(slug, case_id):
    item = _item(slug, case_id)
    deliveries.retry(item, by=build.member(item.tenant, "mia", "manager"))


def _item(slug, case_id):
    return Tenant.objects.get(slug=slug).items.get(public_id=case_id)


def _pause(slug, paused):
    Tenant.objects.filter(slug=slug).update(paused=paused)
