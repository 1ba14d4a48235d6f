"""What the racing processes run. Each round has a target: a case or a tenant."""

from contextlib import suppress

from reviewqueue.domain import voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.team import accounts, invitations, members
from reviewqueue.models import Action, Item, Membership, Role
from tests.support import build


def each_round(barrier, targets, move, username):
    user = accounts.find(username) or accounts.create(username)
    for target in targets:
        barrier.wait(60)
        with suppress(Refusal):
            move(target, user)


def cases(count):
    tenant = build.tenant(build.unique("t"), approvals={"medium": 2})
    for name in ("ana", "ben", "cy"):
        build.member(tenant, name)
    return [(tenant.pk, build.case(tenant).pk) for _ in range(count)]


def approve(case, user, action=Action.APPROVE, edit=""):
    tenant_id, item_id = case
    voting.cast(user.memberships.get(tenant=tenant_id), item_id, Choice(action, 1, edit=edit))


def reject(case, user):
    approve(case, user, Action.REJECT)


def edit(case, user):
    approve(case, user, edit="Refunds take 30 days.")


def verdicts(cases):
    """Each case's status, its entries in the ledger, and the people who made them."""
    items = Item.objects.filter(pk__in=[item_id for _, item_id in cases])
    actors = {item: list(item.ledger.values_list("actor", flat=True)) for item in items}
    return [(item.status, len(names), len(set(names))) for item, names in actors.items()]


def teams(count):
    """Tenants of two managers, each with an open invitation."""
    made = []
    for _ in range(count):
        tenant = build.tenant(build.unique("t"))
        ana, _ = (build.member(tenant, name, "manager") for name in ("ana", "ben"))
        link = invitations.invite(tenant, Role.VIEWER, by=ana.user)
        made.append((tenant.pk, link.split("/")[-2]))
    return made


def leave(team, user):
    members.remove(user.memberships.get(tenant=team[0]), by=OPERATOR)


def join(team, user):
    invitations.accept(team[1], user)


def sizes(teams):
    return [Membership.objects.filter(tenant=tenant_id).count() for tenant_id, _ in teams]
