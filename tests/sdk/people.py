"""The people on the other side of the client."""

from dataclasses import dataclass

from reviewqueue.domain import voting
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


def _approve_with_edit(slug, case_id, text):
    tenant = Tenant.objects.get(slug=slug)
    item = tenant.items.get(public_id=case_id)
    choice = Choice(Action.APPROVE, item.version, edit=text)
    voting.cast(build.member(tenant, "mia", "manager"), item.pk, choice)


def _pause(slug, paused):
    Tenant.objects.filter(slug=slug).update(paused=paused)
