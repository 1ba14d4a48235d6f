"""Who belongs to a tenant, and in what role."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from reviewqueue.domain import leases, ledger, quorums, routing, voting
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Forbidden, Invalid, NotFound
from reviewqueue.domain.settling import cancel_votes
from reviewqueue.domain.team import exposure
from reviewqueue.models import EventType, Membership, ResetLink, Role, Tenant, User, Vote


def managers() -> QuerySet[Membership]:
    return Membership.objects.deciding().filter(role=Role.MANAGER)


@contextmanager
def managing(by: Membership) -> Iterator[Tenant]:
    """Lock the tenant for one of its managers, who may have lost the role a moment ago."""
    with locked(by.tenant_id) as tenant:
        if not managers().filter(pk=by.pk).exists():
            raise Forbidden("Only this tenant's managers can do this.")
        yield tenant


def add(tenant: Tenant, user: User, role: Role, *, by: Actor, **detail: int | str) -> Membership:
    with locked(tenant.pk) as tenant:
        if tenant.memberships.filter(user=user).exists():
            raise Invalid("", f"{user} is already a member of {tenant}.")
        exposure.check(user)
        member = tenant.memberships.create(user=user, role=role)
        _record(member, EventType.MEMBER_ADDED, by, **detail)
        return member


def change_role(member: Membership, role: Role, *, by: Actor) -> None:
    with _current(member) as member:
        if member.role == role:
            return
        _check_leaves_a_manager(member)
        was, member.role = member.role, role
        member.save(update_fields=["role"])
        _end_their_links(member)
        if not member.decides:
            _let_go_of_work(member)
        elif was == Role.MANAGER:
            theirs = member.tenant.votes.filter(user=member.user, state=Vote.State.UNDOABLE)
            cancel_votes(theirs.filter(item__escalated=True), Vote.Cause.ROLE)
        quorums.end_spent_escalations(member.tenant)
        _record(member, EventType.ROLE_CHANGED, by, was=was)


def remove(member: Membership, *, by: Actor) -> None:
    """The account stays, and so does its name in the history."""
    with _current(member) as member:
        _check_leaves_a_manager(member)
        _end_their_links(member)
        _let_go_of_work(member)
        _record(member, EventType.MEMBER_REMOVED, by)
        member.delete()
        quorums.end_spent_escalations(member.tenant)


@contextmanager
def _current(member: Membership) -> Iterator[Membership]:
    with locked(member.tenant_id) as tenant:
        found = tenant.memberships.filter(pk=member.pk).select_related("user").first()
        if found is None:
            raise NotFound
        yield found


def _check_leaves_a_manager(member: Membership) -> None:
    others = managers().filter(tenant=member.tenant).exclude(pk=member.pk)
    if member.manages and not others.exists():
        raise Invalid("role", "A tenant needs a manager. Make someone else one first.")


def _end_their_links(member: Membership) -> None:
    """Or links that nobody can see to revoke would work again if they became a manager again."""
    member.tenant.invitations.filter(issued_by=member.user).delete()
    ResetLink.objects.filter(
        issued_by=member.user, user__memberships__tenant=member.tenant
    ).delete()


def _let_go_of_work(member: Membership) -> None:
    voting.cancel_all_by(member.user, member.tenant)
    leases.free(member.user, member.tenant)
    leases.start_new_round(member)
    routing.unassign_all(member)


def _record(member: Membership, event: EventType, by: Actor, **detail: int | str) -> None:
    detail = {"member": member.user.username, "role": member.role} | detail
    ledger.append(member.tenant, [ledger.draft(member.tenant, event, by, detail=detail)])
