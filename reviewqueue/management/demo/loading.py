from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from reviewqueue.domain import deciding
from reviewqueue.domain.actors import OPERATOR, Actor
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.intake import CaseSubmission, submit_adjudications, submit_cases
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.team import accounts, members, tenants
from reviewqueue.management.demo import clinic, payments
from reviewqueue.management.demo.shorthand import Sample
from reviewqueue.models import Item, Role, Tenant, User

PEOPLE = {
    "ana": "a reviewer in both tenants",
    "ben": "a reviewer in the clinic only",
    "mia": "the manager of both",
    "vic": "a viewer, who reads but cannot decide",
    "audrey": "an auditor, who sees history but no text",
}
ROLES = {"ana": Role.REVIEWER, "mia": Role.MANAGER, "vic": Role.VIEWER}


@transaction.atomic
def load(password: str) -> Tenant:
    """Returns the tenant to start in."""
    hashed = make_password(password)  # once, because hashing is slow by design
    users = {name: User.objects.create(username=name, password=hashed) for name in PEOPLE}
    accounts.add_auditor(users["audrey"], by=OPERATOR)
    acme = tenants.create("acme", name="Acme Payments", by=OPERATOR)
    northside = tenants.create("northside", name="Northside Clinic", by=OPERATOR)
    members.add(northside, users["ben"], Role.REVIEWER, by=OPERATOR)
    for tenant, samples in ((acme, payments.samples()), (northside, clinic.samples())):
        for name, role in ROLES.items():
            members.add(tenant, users[name], role, by=OPERATOR)
        for number, sample in enumerate(samples):
            item = _submit(tenant, sample)
            waited = timedelta(minutes=9 * (len(samples) - number))
            tenant.items.filter(pk=item.pk).update(created_at=timezone.now() - waited)
            if sample.action:
                choice = Choice(sample.action, None, reason=sample.reason)
                deciding.decide(item, choice, by=Actor.person(users["mia"]))
    return acme


def _submit(tenant: Tenant, sample: Sample) -> Item:
    is_case = isinstance(sample.submissions[0], CaseSubmission)
    result, *_ = (submit_cases if is_case else submit_adjudications)(
        tenant, "assistant", sample.submissions
    )
    if isinstance(result, Refusal):
        raise result
    return result.item
