"""What each client asked and was told."""

import re
from dataclasses import dataclass, field
from itertools import count

TENANTS = PLAIN, QUORUM = "clinic", "bank"
PRIORITIES = "low", "medium", "high", "critical"
_PLANTED = re.compile(rf"hush(?:{PLAIN}|{QUORUM})[a-z]+\d+x", re.IGNORECASE)
_numbers = count()


def plant(tenant, kind):
    """A word of private text that says whose it is, and occurs nowhere else.

    Its end is marked, because in a database's file any byte may follow it.
    """
    return f"hush{tenant}{kind}{next(_numbers)}x"


def planted_in(text):
    return frozenset(word.lower() for word in _PLANTED.findall(text))


def belongs(word, tenant, kind=""):
    return word.startswith(f"hush{tenant}{kind}")


def held_text(tenant):
    """With markup, an accent and a last space, all of which must come out as they went in."""
    return f'Pay "{plant(tenant, "held")}" <b>5 €</b> &amp; più.\n{plant(tenant, "held")} '


@dataclass(frozen=True)
class Call:
    """One request, sent as often as it took to get an answer.

    Every choice gives a `meant["reason"]` of its own, by which the ledger's entry is traced to it.
    """

    client: str
    role: str
    tenant: str  # the one that the client belongs to, if any
    act: str
    item: str = ""
    meant: dict = field(default_factory=dict)
    status: int = 200
    answer: dict = field(default_factory=dict)
    private: frozenset = frozenset()  # planted words in the answer that were not in the request
    lost: int = 0  # earlier attempts, any of which the server may have acted on
    began: float = 0
    ended: float = 0

    @property
    def ok(self):
        return self.status < 300


class Journal(list):
    def of(self, *acts):
        return [call for call in self if call.act in acts]

    def granted(self, *acts):
        return [call for call in self.of(*acts) if call.ok]
