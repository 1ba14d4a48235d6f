from datetime import timedelta

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from reviewqueue.models.accounts import User
from reviewqueue.models.choices import Priority, Role, Scope
from reviewqueue.models.fields import ID_LENGTH, ExactJSONField

one_line = RegexValidator(
    r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "Use one line of plain text.", inverse_match=True
)
a_second_or_more = MinValueValidator(timedelta(seconds=1), "Give at least 1s.")


class Tenant(models.Model):
    """A team, its items and its policy."""

    slug = models.SlugField(unique=True, error_messages={"unique": "Another tenant has this one."})
    name = models.CharField(max_length=100, validators=[one_line])
    public_id = models.CharField(
        "tenant id",
        max_length=ID_LENGTH,
        unique=True,
        validators=[one_line],
        error_messages={"unique": "Another tenant has this id."},
    )
    created_at = models.DateTimeField(default=timezone.now)

    ttl = models.DurationField(null=True, blank=True, validators=[a_second_or_more])
    undo_window = models.DurationField(
        default=timedelta(seconds=5),
        validators=[MaxValueValidator(timedelta(minutes=5), "Give at most 5m.")],
    )
    # The floor stops "90s", typed for "90d", from erasing everything.
    retention = models.DurationField(
        null=True,
        blank=True,
        validators=[MinValueValidator(timedelta(days=1), "Give at least 1d.")],
    )
    reason_presets = ExactJSONField(default=list, blank=True)
    reason_required = models.BooleanField(default=False)
    auditors_read_notes = models.BooleanField(default=False)
    totp_required = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    has_webhooks = models.BooleanField(default=False)  # saves most tenants a query on each change
    # Both by priority: {"critical": 2} people, and {"high": 3600} seconds.
    approvals = ExactJSONField(default=dict, blank=True)
    response_targets = ExactJSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("inbox", args=[self.slug])

    def approvals_needed(self, priority: int) -> int:
        return int(self.approvals.get(Priority(priority).slug, 1))

    def response_target(self, priority: int) -> timedelta | None:
        seconds = self.response_targets.get(Priority(priority).slug)
        return timedelta(seconds=seconds) if seconds else None


class MembershipQuerySet(models.QuerySet["Membership"]):
    def deciding(self) -> "MembershipQuerySet":
        return self.exclude(role=Role.VIEWER).filter(user__is_active=True)


class Membership(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role, default=Role.REVIEWER)
    created_at = models.DateTimeField(default=timezone.now)

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user} in {self.tenant}"

    @property
    def decides(self) -> bool:
        return self.role != Role.VIEWER

    @property
    def manages(self) -> bool:
        return self.role == Role.MANAGER


class Token(models.Model):
    """A program's credential. Its name is its producer, so a rotated token keeps its items."""

    name = models.CharField(max_length=ID_LENGTH, default="default", validators=[one_line])
    digest = models.CharField(max_length=64, unique=True)
    scopes = ExactJSONField(default=list)
    all_tenants = models.BooleanField(default=False)
    tenants = models.ManyToManyField(Tenant, related_name="tokens")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    def has(self, scope: Scope) -> bool:
        return scope in self.scopes

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def approves_own_work(self) -> bool:
        return self.has(Scope.SUBMIT) and self.has(Scope.DECIDE)
