"""Turning a stretch of a tenant's history into counts.

It reads the ledger, and of an item only what erasure leaves. So it cannot see a typed reason, nor a
vote before its item is settled.
"""

from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from reviewqueue.domain.insights.counts import Counts, Measure, Outcome, bucket
from reviewqueue.models import Action, ActorType, Decision, Priority, Rollup, Tenant

BATCH = 5000
LONGEST_GAP = 600  # seconds between two decisions; more is a break, and says nothing of pace
HOUR = 3600

OUTCOMES: dict[str, Outcome] = {
    Action.APPROVE: Outcome.ACCEPTED,
    Action.CHALLENGER: Outcome.ACCEPTED,
    Action.REJECT: Outcome.DECLINED,
    Action.INCUMBENT: Outcome.DECLINED,
    Action.REQUEST_RETRY: Outcome.DEFERRED,
    Action.ABSTAIN: Outcome.DEFERRED,
    Action.EXPIRE: Outcome.DROPPED,
    Action.WITHDRAW: Outcome.DROPPED,
    Action.SETTLE_ELSEWHERE: Outcome.DROPPED,
}
PRIORITIES = {each.value: each.slug for each in Priority}


class Entry(NamedTuple):
    """The columns that are read. Whole models would take several times as long."""

    sequence: int
    at: datetime
    action: str
    actor: str
    actor_type: str
    via: str
    reason: str
    detail: dict[str, Any]
    kind: str
    item: int
    item__producer: str
    item__priority: int
    item__created_at: datetime

    @property
    def choice(self) -> str:
        return str(self.detail["choice"]) if self.action == Action.VOTE else self.action


class Batch:
    """Counts what follows `rollup` into `hours`, and moves `rollup` past it. It saves nothing."""

    def __init__(self, tenant: Tenant, rollup: Rollup) -> None:
        self.tenant, self.rollup, self.now = tenant, rollup, timezone.now()
        self.hours: dict[int, Counts] = defaultdict(Counts)  # by hours since 1970
        self.targets = {each.value: tenant.response_target(each) for each in Priority}
        # Both are numbered under the tenant's lock, so nothing can appear behind the rollup.
        after = tenant.ledger.filter(sequence__gt=rollup.sequence).order_by("sequence")
        entries = [Entry(*row) for row in after.values_list(*Entry._fields)[:BATCH]]
        newer = tenant.items.filter(pk__gt=rollup.last_item).order_by("pk")
        arrivals = list(newer.values_list("pk", "created_at")[:BATCH])
        self.full = BATCH in {len(entries), len(arrivals)}
        self._count_arrivals(arrivals)
        self._count_entries(entries)

    def _count_arrivals(self, arrivals: list[tuple[int, datetime]]) -> None:
        for pk, at in arrivals:
            self._hour(at)[Measure.FLOW][""]["arrived"] += 1
            self.rollup.last_item = pk
        self.rollup.backlog += len(arrivals)

    def _count_entries(self, entries: list[Entry]) -> None:
        """An item's votes come just before its outcome. Any at the end wait for the next batch."""
        withdrawn = [entry.item for entry in entries if entry.action == Action.WITHDRAW]
        steps = Decision.objects.filter(item__in=withdrawn).values_list("item", "action")
        left_already = {item for item, action in steps if action == Action.APPROVE}
        votes = []
        for entry in entries:
            if entry.action == Action.VOTE:
                votes.append(entry)
                continue
            late_withdrawal = entry.action == Action.WITHDRAW and entry.item in left_already
            if entry.action in OUTCOMES and not late_withdrawal:
                self._count_outcome(entry, votes)
            self.rollup.sequence, votes = entry.sequence, []

    def _count_outcome(self, entry: Entry, votes: list[Entry]) -> None:
        counts, outcome = self._hour(entry.at), OUTCOMES[entry.action]
        priority, decided = PRIORITIES[entry.item__priority], outcome != Outcome.DROPPED
        self.rollup.backlog -= 1
        counts[Measure.FLOW][""]["decided" if decided else "dropped"] += 1
        counts[Measure.SOURCES][f"{entry.kind}:{entry.item__producer}"][outcome] += 1
        if entry.reason:
            counts[Measure.REASONS][entry.reason][outcome] += 1
        if decided:
            waited = entry.at - entry.item__created_at
            counts[Measure.WAITS][priority][bucket(waited.total_seconds())] += 1
            if target := self.targets[entry.item__priority]:
                counts[Measure.TARGETS][priority]["met" if waited <= target else "missed"] += 1
        opinions = [*votes, entry] if decided else votes
        for opinion in opinions:
            self._count_work(opinion)
        if len(opinions) > 1:
            agreed = len({(each.choice, each.detail.get("winner")) for each in opinions}) == 1
            counts[Measure.AGREEMENT][priority]["agreed" if agreed else "split"] += 1

    def _count_work(self, entry: Entry) -> None:
        """A token can assert any number of names, so what it decides is counted under its own."""
        counts, person = self._hour(entry.at), entry.actor_type == ActorType.PERSON
        who = f"{entry.actor_type}:{entry.actor if person else entry.via}"
        counts[Measure.REVIEWERS][who][OUTCOMES[entry.choice]] += 1
        if person:
            at, last = entry.at.timestamp(), self.rollup.last_decided.get(who, 0)
            if 0 <= at - last <= LONGEST_GAP:
                counts[Measure.PACE][who][bucket(at - last)] += 1
            self.rollup.last_decided[who] = max(at, last)

    def _hour(self, at: datetime) -> Counts:
        return self.hours[int(min(at, self.now).timestamp() // HOUR)]  # an import may say anything
