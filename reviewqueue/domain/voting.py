"""A person's decision: stored at once as a vote, in effect once its undo window has passed."""

from collections.abc import Sequence
from uuid import UUID

from django.core.cache import cache
from django.db.models import Q, QuerySet
from django.utils import timezone

from reviewqueue.domain import choosing, digests, ledger, quorums
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.domain.locking import item_of, locked
from reviewqueue.domain.refusals import Escalated, Forbidden, QuorumNeeded
from reviewqueue.domain.settling import Step, cancel_votes, mark_changed, settle
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Action, Item, Membership, Role, Tenant, User, Vote
from reviewqueue.models.prepared import Prepared
from reviewqueue.models.writing import insert, update

BATCH = 200
TOLD_AT_ONCE = 20
UNDO_REMEMBERED = 600  # seconds; longer than any undo window
# A dispute lets one manager decide, so the votes that made it must reach the record.
IN_DISPUTE = Q(state=Vote.State.COUNTED, item__disputed=True)


def cast(member: Membership, item_id: int, choice: Choice) -> Vote:
    """Hold the item for this choice. It then beats expiry and any rival decision."""
    if not member.decides:
        raise Forbidden("Viewers cannot decide.")
    with locked(member.tenant_id) as tenant:
        item = item_of(tenant, item_id)
        check(member, item, choice)
        edit = choosing.new_text(item, choice)
        vote = Vote(
            tenant=tenant,
            item=item,
            user=member.user,
            action=choice.action,
            winner=choosing.winner(item, choice),
            edit=edit,
            reason=choice.reason,
            metadata=choice.metadata,
            needed=quorums.size(item, choice.action),
            effective_at=timezone.now() + tenant.undo_window,
        )
        insert([vote])
        item.held, item.leased_to, item.leased_until = True, None, None
        update(item, "held", "leased_to", "leased_until")
        if not tenant.undo_window:
            _take_effect(tenant, [vote])
            vote.edit = edit  # it has moved to the case, but the voter is yet to be told of it
        return vote


def check(member: Membership, item: Item, choice: Choice) -> None:
    choosing.check(item, choice)
    if item.escalated and not member.manages:
        raise Escalated
    if TRANSITIONS[choice.action].needs_quorum and quorums.awaits_others(item, member.user):
        raise QuorumNeeded("You have voted on this item; it needs someone else to agree.")


def undo(member: Membership, vote_ids: Sequence[int] = ()) -> list[Vote]:
    """Take back the named votes, or else the member's latest. Returns those not too late."""
    with locked(member.tenant_id) as tenant:
        mine = tenant.votes.filter(user=member.user).select_related("item")
        in_time = Q(state=Vote.State.UNDOABLE, effective_at__gt=timezone.now())
        if vote_ids:
            waiting = Q(state=Vote.State.COUNTED) & ~IN_DISPUTE
            votes = list(mine.filter(in_time | waiting, pk__in=vote_ids))
        else:
            votes = list(mine.filter(in_time).order_by("-pk")[:1])
        for vote in votes:
            if vote.state == Vote.State.UNDOABLE:
                vote.item.held = False
                vote.item.version += 1  # so a repeat of the request that cast it is stale
                vote.item.save(update_fields=["held", "version"])
        Vote.objects.filter(pk__in=[vote.pk for vote in votes]).delete()
        return votes


def undo_once(
    member: Membership, vote_ids: Sequence[int], attempt: UUID | None
) -> tuple[list[Item], list[Vote]]:
    """As `undo`, but an attempt that is sent again does not take back the vote before as well.

    Returns the items that are pending again, and their votes unless this was a repeat.
    """
    key = f"undo:{member.pk}:{attempt}"
    with locked(member.tenant_id) as tenant:
        if attempt and (undone := cache.get(key)):
            items = list(tenant.items.pending().filter(pk__in=undone, held=False))
            if len(items) == len(undone):  # or one was decided again, and this is a new undo
                return items, []
        votes = undo(member, vote_ids)
        if attempt and votes:
            cache.set(key, [vote.item_id for vote in votes], UNDO_REMEMBERED)
    return [vote.item for vote in votes], votes


def commit_due(tenants: Round = PLAIN) -> int:
    """Give effect to votes whose window has passed, a batch for each tenant. Returns how many."""
    return sum(tenants.each(_due().values_list("tenant", flat=True), _commit_a_batch).values())


def cancel_all_by(user: User, tenant: Tenant) -> None:
    """For someone who may no longer decide. The caller holds the tenant's lock."""
    cancel_votes(tenant.votes.filter(user=user).exclude(IN_DISPUTE), Vote.Cause.ROLE)


def cancelled(member: Membership) -> list[Vote]:
    """The oldest of the member's cancelled votes. They stay, since any answer may be lost."""
    return _cancelled.objects(member.tenant_id, member.user_id)


def dismiss(member: Membership, vote_ids: Sequence[int]) -> None:
    """The member has read that these were cancelled."""
    mine = Vote.objects.filter(tenant=member.tenant_id, user=member.user_id)
    mine.filter(state=Vote.State.CANCELLED, pk__in=vote_ids).delete()


@Prepared
def _cancelled(tenant_id: int, user_id: int) -> QuerySet[Vote]:
    votes = Vote.objects.filter(tenant=tenant_id, user=user_id, state=Vote.State.CANCELLED)
    return votes.order_by("id")[:TOLD_AT_ONCE]


def _due() -> QuerySet[Vote]:
    return Vote.objects.filter(state=Vote.State.UNDOABLE, effective_at__lte=timezone.now())


def _commit_a_batch(tenant_id: int) -> int:
    with locked(tenant_id) as tenant:
        batch = _due().filter(tenant=tenant).select_related("item", "user", "winner")
        votes = list(batch.order_by("effective_at")[:BATCH])
        _take_effect(tenant, votes)
    return len(votes)


def _take_effect(tenant: Tenant, votes: Sequence[Vote]) -> None:
    # A removal or a demotion can land between a request's permission check and its vote.
    deciders = tenant.memberships.deciding().filter(user__in={vote.user_id for vote in votes})
    roles = dict(deciders.values_list("user", "role"))
    steps = []
    for vote in votes:
        vote.item.tenant = tenant
        role = roles.get(vote.user_id)
        if role is None or (vote.item.escalated and role != Role.MANAGER):
            cancel_votes(tenant.votes.filter(pk=vote.pk), Vote.Cause.ROLE)
            continue
        if vote.edit:
            _apply_edit(vote)
        if quorums.settles(vote):
            by = Actor.person(vote.user)
            steps.append(
                Step(vote.item, Action(vote.action), by, vote.reason, vote.metadata, vote.winner)
            )
    if steps:
        settle(tenant, steps)


def _apply_edit(vote: Vote) -> None:
    """The text changes, so the count starts again from this vote."""
    item, case = vote.item, vote.item.case
    case.edited_text = "" if vote.edit == case.candidate_text else vote.edit
    case.save(update_fields=["edited_text"])
    item.digest = digests.of_case(item, case)
    mark_changed(item, Vote.Cause.EDITED)
    vote.edit = ""
    vote.save()  # it was cancelled with the others
    edit = ledger.draft(item.tenant, Action.EDIT, Actor.person(vote.user), item)
    ledger.append(item.tenant, [edit])
