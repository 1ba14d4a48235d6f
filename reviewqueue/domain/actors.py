from dataclasses import dataclass
from typing import Self

from reviewqueue.models import ActorType, Token, User


@dataclass(frozen=True)
class Actor:
    """Who the ledger says did something, and how we know."""

    name: str
    type: ActorType
    via: str = ""  # the token that vouches for the name

    @classmethod
    def person(cls, user: User) -> Self:
        return cls(user.username, ActorType.PERSON)

    @classmethod
    def token(cls, token: Token, on_behalf_of: str = "") -> Self:
        return cls(on_behalf_of or token.name, ActorType.TOKEN, via=token.name)


SYSTEM = Actor("system", ActorType.SYSTEM)
OPERATOR = Actor("command line", ActorType.SYSTEM)
