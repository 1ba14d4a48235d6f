"""Makes things through the domain, in the test database or inside a `Site`."""

from datetime import timedelta
from uuid import uuid4

from django.test import Client
from django.utils import timezone

from reviewqueue.domain import deciding
from reviewqueue.domain.actors import OPERATOR, Actor
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.intake import (
    AdjudicationSubmission,
    CaseSubmission,
    submit_adjudications,
    submit_cases,
)
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.team import tokens
from reviewqueue.models import Action, ActorType, Auditor, Item, Membership, Tenant, User
from tests.support import payloads

PROGRAM = Actor("ana", ActorType.TOKEN, via="default")


def tenant(slug="acme", *, undo=0, ttl=None, **policy):
    """Durations are in seconds."""
    return Tenant.objects.create(
        slug=slug,
        name=slug.title(),
        public_id=policy.pop("public_id", slug),
        undo_window=timedelta(seconds=undo),
        ttl=timedelta(seconds=ttl) if ttl else None,
        **policy,
    )


def member(tenant, username, role="reviewer"):
    user, _ = User.objects.get_or_create(username=username)
    return Membership.objects.create(tenant=tenant, user=user, role=role)


def auditor(username="audrey"):
    return Auditor.objects.create(user=User.objects.create(username=username)).user


def token(tenants, *scopes, name="default"):
    return tokens.issue(tenants, by=OPERATOR, scopes=scopes or ["submit"], name=name)


def signed_in(who):
    """A test client for a user or a member."""
    client = Client()
    client.force_login(getattr(who, "user", who))
    return client


def case(tenant, text=payloads.TEXT, *, producer="default", **fields):
    submission = CaseSubmission.parse(payloads.case(text, **fields))
    return _stored(submit_cases(tenant, producer, [submission]))


def conflict(tenant, incumbent="Alice", challenger="Bob", *, producer="default", **fields):
    """Returns the item of the row's subject line."""
    submission = AdjudicationSubmission.parse(payloads.row(incumbent, challenger, **fields))
    return _stored(submit_adjudications(tenant, producer, [submission]))


def decided(item, action="approve", **choice):
    deciding.decide(item, Choice(Action(action), None, **choice), by=PROGRAM)
    return fresh(item)


def overdue(item):
    Item.objects.filter(pk=item.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    return fresh(item)


def fresh(item):
    return Item.objects.get(pk=item.pk)


def unique(prefix):
    return f"{prefix}-{uuid4().hex[:8]}"


def _stored(results):
    if isinstance(results[0], Refusal):
        raise results[0]
    return fresh(results[0].item)
