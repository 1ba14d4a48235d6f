"""How things stand at the end, as plain values."""

from dataclasses import dataclass, field


@dataclass
class Entry:
    """A ledger entry."""

    sequence: int
    action: str
    actor: str = ""
    via: str = ""  # the token's name
    reason: str = ""  # from its note
    choice: str = ""  # what a vote was for
    release_id: str = ""
    version: int = 0
    at: float = 0
    hash: str = ""


@dataclass
class Item:
    tenant: str
    status: str
    history: list[Entry]  # its decisions, in order
    deadline: float = float("inf")
    text: str = ""  # as submitted
    subject: str = ""
    verdicts: dict[str, str] = field(default_factory=dict)  # by handle
    delivery: str = ""
    erased: int = 0  # the sequence number of the event that says so


@dataclass
class EngineCase:
    status: str
    actions: list[str]


@dataclass
class Tampering:
    """What came of trying to change a ledger entry."""

    refused: dict[str, bool]  # by statement
    detected: bool  # with the trigger out of the way


@dataclass
class State:
    items: dict[str, Item]
    ledgers: dict[str, list[Entry]]  # by tenant, with the events
    unsent: int = 0  # webhook messages
    unscrubbed: bool = False  # SQLite's file has yet to be rewritten
    written: dict[str, set[str]] = field(default_factory=dict)  # in an engine, by subject or case
    stored: dict[str, frozenset] = field(default_factory=dict)  # planted words, by where they are
    beliefs: dict[str, str | None] = field(default_factory=dict)  # by subject; None if contested
    engine_cases: dict[str, EngineCase] = field(default_factory=dict)
    unmirrored: set[str] = field(default_factory=set)  # what a bridge never told the server
    webhooks: list[tuple[str, dict | None]] = field(default_factory=list)  # None if badly signed
    notifications: list[tuple[str, str]] = field(
        default_factory=list
    )  # whose channel, and all of it
    public: dict[str, str] = field(default_factory=dict)  # what outsiders may read, by name
    checkpoints: list[tuple[str, int, str]] = field(default_factory=list)  # from before each kill
    audit_problem: str = ""
    tampering: Tampering | None = None
