"""Accounts that a manager may be able to get into.

A manager is shown the links that set an account up and reset it, so they may know its password, or
have added an address, an authenticator or a single sign-on of their own. That gains them nothing
while it opens only their tenant. Before it opens more, every way into it must end.
"""

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from reviewqueue.domain.refusals import Invalid
from reviewqueue.domain.team import access
from reviewqueue.models import ActorType, Event, EventType, Tenant, User


class Exposed(Invalid):
    def __init__(self, user: User) -> None:
        super().__init__(
            "",
            f"A manager has held a link to the account {user}, and may have kept a way into it. "
            "Invite its owner with a link instead.",
        )


def opens_several(user: User) -> bool:
    """Then no manager can reset it, and any way in that one had kept has been ended."""
    return user.memberships.count() > 1 or access.audits(user)


def is_exposed(user: User) -> bool:
    if opens_several(user) or not user.has_usable_password():  # each link sets a password
        return False
    # Naming the tenants makes this a range of the index for each.
    events = Event.objects.filter(tenant__in=Tenant.objects.all(), actor_type=ActorType.PERSON)
    invited = events.filter(action=EventType.MEMBER_ADDED, actor=user.username)
    reset = events.filter(action=EventType.SIGN_IN_RESET, detail={"member": user.username})
    return invited.exists() or reset.exists()


def check(user: User) -> None:
    """Call this in the transaction that lets the account open something more."""
    if is_exposed(hold(user)):
        raise Exposed(user)


def hold(user: User) -> User:
    """The account as it is now. Its row is locked, so that a reset cannot overlap a joining."""
    return User.objects.select_for_update(no_key=True).get(pk=user.pk)


def end_every_way_in(user: User) -> None:
    """Its sessions too, which are tied to the password."""
    user.set_unusable_password()
    user.email = ""
    user.save(update_fields=["password", "email"])
    for way_in in (Authenticator, EmailAddress, SocialAccount):
        way_in.objects.filter(user=user).delete()
