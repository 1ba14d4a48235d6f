"""Private text, for the members of its tenant alone. All of it is erasable."""

from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from reviewqueue.models.choices import Verdict
from reviewqueue.models.fields import ID_LENGTH, ExactJSONField
from reviewqueue.models.items import Item
from reviewqueue.models.ledger import LedgerEntry
from reviewqueue.models.prepared import Prepared
from reviewqueue.models.tenants import Tenant


class Case(models.Model):
    """An output that is held until a person approves it."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True)
    candidate_text = models.TextField()
    edited_text = models.TextField(blank=True)
    context = ExactJSONField(default=dict)
    metadata = ExactJSONField(default=dict)
    safety_event = ExactJSONField(default=dict)

    def __str__(self) -> str:
        return f"Case #{self.pk}"

    @property
    def text(self) -> str:
        """What an approval approves, and a release returns."""
        return self.edited_text or self.candidate_text

    @property
    def tool(self) -> dict[str, str] | None:
        """The tool whose arguments the text is, if this case holds a tool call."""
        return self.context.get("tool") or None


def case_of(item: Item) -> Case:
    """`item.case`, fetched more quickly."""
    if not Item.case.is_cached(item):
        (item.case,) = _case.objects(item)
    return item.case


@Prepared
def _case(item: Item) -> models.QuerySet[Case]:
    return Case.objects.filter(item=item)


class Line(models.Model):
    """A subject line in an agent's memory: what its item's adjudications are all about."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True)
    # A hash of the tenant, producer, source and the three fields below.
    key = models.CharField(max_length=64)
    agent_id = models.CharField(max_length=ID_LENGTH)
    subject = models.TextField()
    predicate = models.TextField()

    history = ExactJSONField(default=list)
    belief = ExactJSONField(default=dict)  # the latest that the engine reported
    # The live claim, where the incumbent that the rows name has since been overturned.
    standing = ExactJSONField(default=dict)
    standing_ref = models.CharField(max_length=ID_LENGTH, blank=True)
    can_supersede = models.BooleanField(default=True)

    class Meta:
        indexes = [
            models.Index(fields=["key", "item"], name="line_by_key"),
            models.Index(fields=["agent_id", "item"], name="line_by_agent"),
        ]

    def __str__(self) -> str:
        return f"Line #{self.pk}"


class Adjudication(models.Model):
    """One row of an engine's pending list: a challenger, and the incumbent that it met."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="adjudications")
    handle_id = models.CharField(max_length=ID_LENGTH)
    queued_at = models.DateTimeField(default=timezone.now)
    incumbent_value = ExactJSONField(default=None)
    challenger_value = ExactJSONField(default=None)
    payload = ExactJSONField(default=dict)
    digest = models.CharField(max_length=64)

    # The engine's opaque claim ids outlive erasure, so that the verdict can still be delivered.
    incumbent_ref = models.CharField(max_length=ID_LENGTH, blank=True)
    challenger_ref = models.CharField(max_length=ID_LENGTH, blank=True)
    verdict = models.CharField(max_length=7, choices=Verdict, blank=True)
    settled_elsewhere = models.BooleanField(default=False)

    class Meta:
        ordering = ["queued_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["handle_id", "tenant"], name="one_row_a_handle")
        ]
        indexes = [
            models.Index(fields=["tenant", "id"], name="adjudication_by_tenant"),
            models.Index(
                fields=["tenant", "id"],
                condition=Q(verdict="", settled_elsewhere=False),
                name="adjudication_open",
            ),
            models.Index(
                fields=["tenant", "id"],
                condition=Q(settled_elsewhere=True),
                name="adjudication_elsewhere",
            ),
        ]

    def __str__(self) -> str:
        return f"Adjudication {self.handle_id}"

    @property
    def incumbent(self) -> dict[str, Any]:
        return self._claim("incumbent", self.incumbent_value)

    @property
    def challenger(self) -> dict[str, Any]:
        return self._claim("challenger", self.challenger_value)

    def _claim(self, side: str, value: Any) -> dict[str, Any]:
        """One side in mempill's shape, which other stores' rows get too."""
        details = self.payload.get(side)
        return {**(details if isinstance(details, dict) else {}), "fact": {"value": value}}


class Note(models.Model):
    """What a person typed: the reason behind a ledger entry, or a comment when it has none."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="notes")
    entry = models.OneToOneField(LedgerEntry, models.PROTECT, null=True, blank=True)
    author = models.CharField(max_length=ID_LENGTH)
    text = models.TextField(blank=True)
    metadata = ExactJSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Note #{self.pk}"
