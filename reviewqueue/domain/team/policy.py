"""A tenant's rules, and its pause switch."""

from datetime import timedelta
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator

from reviewqueue.domain import digests, ledger, quorums, validation
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Invalid, Stale
from reviewqueue.models import EventType, Tenant
from reviewqueue.models.fields import ID_LENGTH

FIELDS = (
    "ttl",
    "undo_window",
    "retention",
    "reason_presets",
    "reason_required",
    "auditors_read_notes",
    "totp_required",
    "approvals",
    "response_targets",
)
MOST_PRESETS = 20
QUORUM = (MinValueValidator(1, "Give at least 1."), MaxValueValidator(10, "Give at most 10."))


def check(tenant: Tenant) -> None:
    with validation.checking():
        tenant.clean_fields()
    with validation.checking("approvals"):
        for needed in tenant.approvals.values():
            for validator in QUORUM:
                validator(needed)
    if len(tenant.reason_presets) > MOST_PRESETS:
        raise Invalid("reason_presets", f"Give at most {MOST_PRESETS}.")
    if any(len(preset) > ID_LENGTH for preset in tenant.reason_presets):
        raise Invalid("reason_presets", f"Keep each to {ID_LENGTH} characters.")


def version(tenant: Tenant) -> str:
    """Differs whenever the policy does."""
    return digests.sha256(recorded(tenant), tenant.reason_presets)


def change(tenant: Tenant, rules: dict[str, Any], *, seen: str, by: Actor) -> bool:
    """Returns whether anything changed. `seen` is the version that the manager was editing."""
    with locked(tenant.pk) as tenant:
        changed = [
            name for name in FIELDS if name in rules and rules[name] != getattr(tenant, name)
        ]
        if not changed:
            return False
        if seen != version(tenant):
            raise Stale("A colleague has changed the policy. Reload it, then make your change.")
        before = recorded(tenant)
        for name in changed:
            setattr(tenant, name, rules[name])
        check(tenant)
        tenant.save(update_fields=changed)
        if "approvals" in changed:
            quorums.follow_policy(tenant)
        after = recorded(tenant)
        detail: dict[str, Any] = {
            name: {"from": before[name], "to": after[name]} for name in changed
        }
        ledger.record(tenant, EventType.POLICY_CHANGED, by, **detail)
        return True


def set_paused(tenant: Tenant, paused: bool, *, by: Actor) -> None:
    with locked(tenant.pk) as tenant:
        if tenant.paused != paused:
            tenant.paused = paused
            tenant.save(update_fields=["paused"])
            ledger.record(tenant, EventType.PAUSED if paused else EventType.RESUMED, by)


def recorded(tenant: Tenant) -> dict[str, Any]:
    """The policy as the ledger keeps it: durations in seconds, and of the presets their number."""
    values = {name: getattr(tenant, name) for name in FIELDS}
    seconds = {k: int(v.total_seconds()) for k, v in values.items() if isinstance(v, timedelta)}
    return values | seconds | {"reason_presets": len(tenant.reason_presets)}
