"""A new row joins its subject line's pending item, or starts one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Max
from django.utils import timezone

from reviewqueue.domain import digests, latecomers, lines, mirroring
from reviewqueue.domain.intake.receipts import Receipt
from reviewqueue.domain.intake.submissions import AdjudicationSubmission, LineReport
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Conflict, Erased, Refusal
from reviewqueue.domain.settling import mark_changed
from reviewqueue.domain.shapes import dig_id
from reviewqueue.domain.webhooks import outbox
from reviewqueue.models import Adjudication, Item, Kind, Line, Priority, Tenant, Vote
from reviewqueue.models.writing import insert


def submit_adjudications(
    tenant: Tenant, producer: str, submissions: Sequence[AdjudicationSubmission]
) -> list[Receipt | Refusal]:
    """Store the rows in one transaction. Answers for each, in order."""
    with locked(tenant.pk) as tenant:
        batch = _Batch(tenant, producer, submissions)
        results: dict[int, Receipt | Refusal] = {}
        # Repeats go first, because one may move its item to the line that a new row names.
        for index in sorted(range(len(submissions)), key=lambda i: batch.is_new(submissions[i])):
            try:
                results[index] = batch.admit(submissions[index])
            except Refusal as refusal:
                results[index] = refusal
        batch.save()
    return [results[index] for index in range(len(submissions))]


@dataclass
class _Change:
    """What a batch brings to one pending line."""

    line: Line
    previous: Line | None = None  # the same subject line's last item, if `line` is new
    rows: list[Adjudication] = field(default_factory=list)
    report: LineReport | None = None


class _Batch:
    def __init__(
        self, tenant: Tenant, producer: str, submissions: Sequence[AdjudicationSubmission]
    ) -> None:
        self.tenant, self.producer, self.now = tenant, producer, timezone.now()
        self.bridges = mirroring.bridges(tenant, producer, {each.bridge for each in submissions})
        stored = Adjudication.objects.filter(
            tenant=tenant, handle_id__in=[each.handle_id for each in submissions]
        )
        self.rows = {row.handle_id: row for row in stored}
        newest = (
            Line.objects.filter(key__in={self._key(each) for each in submissions})
            .values("key")
            .annotate(newest=Max("item"))
            .values_list("newest", flat=True)
        )
        newest_pks = set(newest)
        # One object for each line, however many of the batch's rows lead to it.
        wanted = newest_pks | {row.item_id for row in self.rows.values()}
        found = {
            each.pk: each for each in Line.objects.filter(pk__in=wanted).select_related("item")
        }
        for row in self.rows.values():
            row.item = found[row.item_id].item
        self.newest = {found[pk].key: found[pk] for pk in newest_pks}
        self.changes: dict[str, _Change] = {}

    def is_new(self, submission: AdjudicationSubmission) -> bool:
        return submission.handle_id not in self.rows

    def admit(self, submission: AdjudicationSubmission) -> Receipt:
        created = self.is_new(submission)
        item = self._add(submission) if created else self._repeat(submission)
        if submission.line and item.is_pending:
            self._change_to(item.line).report = submission.line
        return Receipt(submission.handle_id, item, created)

    def save(self) -> None:
        new = [change.line for change in self.changes.values() if change.line.pk is None]
        for change in self.changes.values():
            (_open if change.line.pk is None else _update)(change)
        insert([line.item for line in new])
        insert(new)
        insert([row for each in self.changes.values() for row in each.rows])
        outbox.created(self.tenant, [line.item for line in new])

    def _key(self, each: AdjudicationSubmission) -> str:
        line = (each.source, each.agent_id, each.subject, each.predicate)
        return digests.sha256(self.tenant.pk, self.producer, *line)

    def _change_to(self, line: Line) -> _Change:
        return self.changes.setdefault(line.item.public_id, _Change(line))

    def _add(self, submission: AdjudicationSubmission) -> Item:
        deadline = submission.deadline(self.tenant, self.now)
        previous = self.newest.get(self._key(submission))
        if previous and previous.item.is_pending:
            change = self._change_to(previous)
        else:
            change = self._change_to(self._new_line(submission))
            change.previous, change.line.item.expires_at = previous, deadline
        item = change.line.item
        # A verdict on one row alone spoils the rest, so the line waits for its latest deadline.
        item.expires_at = max(item.expires_at, deadline) if item.expires_at and deadline else None
        item.priority = max(item.priority, _priority(submission))
        row = self.rows[submission.handle_id] = self._row(item, submission)
        change.rows.append(row)
        return item

    def _repeat(self, submission: AdjudicationSubmission) -> Item:
        stored = self.rows[submission.handle_id]
        item, line = stored.item, stored.item.line
        if item.producer != self.producer:
            raise Conflict
        bridge = self.bridges.get(submission.bridge)
        if item.erased_at:
            mirroring.rehome(item, bridge, submission.source)  # its verdict is still owed
            raise Erased
        about = (submission.agent_id, submission.subject, submission.predicate)
        same_line = (line.agent_id, line.subject, line.predicate) == about
        if not same_line or self._row(item, submission).digest != stored.digest:
            raise Conflict
        if item.pk and mirroring.rehome(item, bridge, submission.source):
            line.key = self._key(submission)
            line.save(update_fields=["key"])
            if item.is_pending or line.key not in self.newest:
                self.newest[line.key] = line
        return item

    def _new_line(self, submission: AdjudicationSubmission) -> Line:
        item = Item(
            tenant=self.tenant,
            kind=Kind.ADJUDICATION,
            public_id=submission.handle_id,
            producer=self.producer,
            priority=Priority.LOW,
            created_at=self.now,
            updated_at=self.now,
            source_kind="memory",
            bridge=self.bridges.get(submission.bridge),
            source=submission.source,
            salt=digests.new_salt(),
        )
        line = Line(
            item=item,
            key=self._key(submission),
            agent_id=submission.agent_id,
            subject=submission.subject,
            predicate=submission.predicate,
        )
        self.newest[line.key] = line
        return line

    def _row(self, item: Item, submission: AdjudicationSubmission) -> Adjudication:
        payload = submission.request_payload or {}
        row = Adjudication(
            tenant=self.tenant,
            item=item,
            handle_id=submission.handle_id,
            queued_at=submission.queued_at or self.now,
            incumbent_value=submission.incumbent_value,
            challenger_value=submission.challenger_value,
            payload=payload,
            incumbent_ref=dig_id(payload, "incumbent", "claim_ref"),
            challenger_ref=dig_id(payload, "challenger", "claim_ref"),
        )
        row.digest = digests.of_row(item, row)
        return row


def _priority(submission: AdjudicationSubmission) -> Priority:
    """The highest criticality of any side. The row's own is only the challenger's."""
    payload = submission.request_payload or {}
    named = {"criticality": submission.priority}
    return max(lines.criticalities(named, payload, *payload.values()), default=Priority.MEDIUM)


def _open(change: _Change) -> None:
    line, first = change.line, min(change.rows, key=lambda row: row.queued_at)
    _describe(line, change.report)
    latecomers.set_standing(line, first, change.previous, _reported(change.report))
    line.item.digest = digests.of_line(line.item, line, (row.digest for row in change.rows))


def _update(change: _Change) -> None:
    line, item = change.line, change.line.item
    moved = False
    if change.report:
        _describe(line, change.report)
        moved = latecomers.revise_standing(line, change.report.standing or {})
        line.save()
    if moved or change.rows:
        stored = item.adjudications.values_list("digest", flat=True)
        item.digest = digests.of_line(item, line, [*stored, *(row.digest for row in change.rows)])
        mark_changed(item, Vote.Cause.CHANGED)


def _describe(line: Line, report: LineReport | None) -> None:
    if report:
        line.history, line.belief = report.history, report.belief or {}
        line.can_supersede = report.can_supersede


def _reported(report: LineReport | None) -> dict[str, Any] | None:
    return (report.standing or {}) if report else None
