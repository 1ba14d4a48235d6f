"""One choice for several items. Each gets a vote, and so a ledger entry, of its own."""

from collections.abc import Mapping

from reviewqueue.domain import choosing, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Forbidden, Refusal
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Action, Item, Membership, Priority, Vote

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
) -> dict[Item, Vote | Refusal]:
    """Vote on each item, given as its id and the version shown. Answers for each."""
    results: dict[Item, Vote | Refusal] = {}
    with locked(member.tenant_id) as tenant:
        for item in tenant.items.filter(pk__in=versions).in_queue_order():
            choice = Choice(action, versions[item.pk], reason=reason)
            try:
                check(member, item, choice)
                results[item] = voting.cast(member, item.pk, choice)
            except Refusal as refusal:
                results[item] = refusal
    return results
