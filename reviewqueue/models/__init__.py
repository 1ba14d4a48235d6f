"""Fields, constraints and querysets. The rules that change them are in `domain`.

Privacy follows from the table: `content` is for a tenant's members alone, while `items` and
`ledger` hold only what auditors may read too.
"""

from reviewqueue.models.accounts import Auditor, CacheEntry, User
from reviewqueue.models.audit import AuditedAdjudication, AuditedCase, PendingScrub, Verification
from reviewqueue.models.choices import (
    Action,
    ActorType,
    Delivery,
    DeliveryFailure,
    EventType,
    Kind,
    Priority,
    Role,
    Scope,
    Status,
    Verdict,
)
from reviewqueue.models.content import Adjudication, Case, Line, Note
from reviewqueue.models.health import Heartbeat
from reviewqueue.models.insights import Grain, Rollup, Tally
from reviewqueue.models.items import Bridge, Item, ItemQuerySet
from reviewqueue.models.ledger import Decision, Event, LedgerEntry
from reviewqueue.models.links import Invitation, Link, ResetLink, SetUpLink
from reviewqueue.models.notifications import Watch
from reviewqueue.models.reviewing import Skip, Vote
from reviewqueue.models.search import SearchEntry
from reviewqueue.models.tenants import Membership, Tenant, Token
from reviewqueue.models.webhooks import Message, Topic, Webhook

__all__ = [
    "Action",
    "ActorType",
    "Adjudication",
    "AuditedAdjudication",
    "AuditedCase",
    "Auditor",
    "Bridge",
    "CacheEntry",
    "Case",
    "Decision",
    "Delivery",
    "DeliveryFailure",
    "Event",
    "EventType",
    "Grain",
    "Heartbeat",
    "Invitation",
    "Item",
    "ItemQuerySet",
    "Kind",
    "LedgerEntry",
    "Line",
    "Link",
    "Membership",
    "Message",
    "Note",
    "PendingScrub",
    "Priority",
    "ResetLink",
    "Role",
    "Rollup",
    "Scope",
    "SearchEntry",
    "SetUpLink",
    "Skip",
    "Status",
    "Tally",
    "Tenant",
    "Token",
    "Topic",
    "User",
    "Verdict",
    "Verification",
    "Vote",
    "Watch",
    "Webhook",
]
