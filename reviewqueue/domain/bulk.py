"""One choice for several items. Each gets a vote, and so a ledger entry, of its own."""

from collections.abc import Mapping

from reviewqueue.domain import choosing, ledger, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Forbidden, Refusal
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Action, ActorType, Decision, Item, Membership, Priority, Vote

MOST = 50  # each is shown in full first


def check(member: Membership, item: Item, choice: Choice) -> None:
    """Refuse what needs a look of its own, as well as what could not be decided anyway."""
    voting.check(member, item, choice)
    if item.priority == Priority.CRITICAL and TRANSITIONS[choice.action].lets_new_content_through:
        raise Forbidden("A critical item is never approved or affirmed in bulk.")
    if item.leased_to_another(member.user):
        raise Forbidden("A colleague is reviewing this item.")
    choosing.winner(item, choice)


def cast(
    member: Membership, versions: Mapping[int, int], action: Action, reason: str = ""
) -> dict[Item, Vote | Decision | Refusal]:
    """Vote on each item, given as its id and the version shown. Answers for each."""
    results: dict[Item, Vote | Decision | Refusal] = {}
    with locked(member.tenant_id) as tenant:
        for item in tenant.items.filter(pk__in=versions).in_queue_order():
            choice = Choice(action, versions[item.pk], reason=reason)
            try:
                check(member, item, choice)
                results[item] = voting.cast(member, item.pk, choice)
            except Refusal as refusal:
                results[item] = _made_before(member, item, versions[item.pk], choice) or refusal
    return results


def _made_before(
    member: Membership, item: Item, seen: int, choice: Choice
) -> Vote | Decision | None:
    """The member's very same choice, which the second half of a double click finds made."""
    action, reason = choice.action, choice.reason
    votes = item.votes.filter(user=member.user, action=action, reason=reason, edit="")
    if vote := votes.filter(item__version=seen).exclude(state=Vote.State.CANCELLED).first():
        return vote
    own = Decision.objects.filter(actor=member.user.username, actor_type=ActorType.PERSON)
    # Settling raises the version by one, and an edit on the way would have raised it again.
    decision = own.filter(item=item, action=action, version=seen + 1).first()
    return decision if decision and ledger.reason_of(decision)[0] == reason else None
