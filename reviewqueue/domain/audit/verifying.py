"""Has anything been changed behind the product's back?

The chain vouches for the ledger, and the ledger for the items: see `replaying`. Both are read a
batch at a time without a lock, so this runs beside a busy server.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.db import OperationalError
from django.utils import timezone

from reviewqueue.domain import digests, ledger
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.audit import checkpoints, replaying, walking
from reviewqueue.domain.audit.checkpoints import Checkpoint
from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.domain.locking import locked
from reviewqueue.models import Tenant, Verification

BATCH = 5000

# Given a batch's first and last key, yields the key of each bad row and what is wrong with it.
Check = Callable[[Tenant, int, int], Iterator[tuple[int, str]]]
Progress = Callable[[int], object]

# What reading a row raises when a column no longer holds a value of its type.
UNREADABLE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


def verify(
    tenant: Tenant, kept: Sequence[Checkpoint], *, by: Actor, progress: Progress = int
) -> Verification:
    """Check now. `progress` is told how many entries or items each batch held."""
    return _run(_new(tenant, kept, by), progress)


def request(tenant: Tenant, kept: Sequence[Checkpoint], *, by: Actor) -> Verification:
    """Leave the check to the worker, because a long history outlasts a web request."""
    wanted = _new(tenant, checkpoints.needed_for(tenant, kept), by)
    waiting = tenant.verifications.filter(finished_at=None, requested_by=by.name)
    if same := waiting.filter(checkpoints=wanted.checkpoints).first():
        return same
    wanted.save()
    return wanted


def run_requested(tenants: Round = PLAIN) -> bool:
    """Make each tenant's oldest waiting check. Returns whether any was made."""
    waiting = Verification.objects.filter(finished_at=None).order_by("pk")

    def run_oldest(tenant_id: int) -> Verification:
        return _run(waiting.filter(tenant=tenant_id)[0])

    return bool(tenants.each(waiting.values_list("tenant", flat=True), run_oldest))


def _new(tenant: Tenant, kept: Sequence[Checkpoint], by: Actor) -> Verification:
    pairs = sorted([each.sequence, each.hash] for each in kept)
    last = tenant.verifications.exclude(finished_at=None).order_by("pk").last()
    if not pairs and last and last.problem:
        pairs = last.checkpoints  # or the next plain run would call a rewritten chain intact
    return Verification(tenant=tenant, requested_by=by.name, checkpoints=pairs)


def _run(verification: Verification, progress: Progress = int) -> Verification:
    tenant = verification.tenant
    verification.sequence, _ = ledger.head(tenant)
    problems = _problems(tenant, verification.checkpoints, progress)
    verification.problem, verification.finished_at = next(problems, ""), timezone.now()
    verification.save()
    return verification


def _problems(tenant: Tenant, kept: list[list[Any]], progress: Progress) -> Iterator[str]:
    for batch in walking.keys(tenant.ledger.all(), "sequence", BATCH):
        for sequence, problem in _confirmed(_bad_links, tenant, batch):
            yield f"Entry {sequence} {problem}."
        progress(len(batch))
    for sequence, expected in kept:
        if (stored := ledger.hash_at(tenant, sequence)) is None:
            yield f"Entry {sequence} is in the checkpoint, but the chain's end has been cut off."
        elif stored != expected:
            yield f"Entry {sequence} differs from the checkpoint: the chain has been rewritten."
    for batch in walking.keys(tenant.items.all(), "id", BATCH):
        for pk, problem in _confirmed(replaying.bad_items, tenant, batch):
            name = tenant.items.values_list("public_id", flat=True).get(pk=pk)
            yield f"Item {name!r} (#{pk}) {problem}."
        progress(len(batch))


def _confirmed(check: Check, tenant: Tenant, batch: list[int]) -> Iterator[tuple[int, str]]:
    """A row that changed between two of a check's queries looks bad, but not under the lock."""
    for key in sorted({key for key, _ in _findings(check, tenant, batch)}):
        with locked(tenant.pk):
            found = _findings(check, tenant, [key])
        yield from found


def _findings(check: Check, tenant: Tenant, batch: list[int]) -> list[tuple[int, str]]:
    """A row that cannot even be read spoils its batch, so it is found by halving."""
    try:
        return list(check(tenant, batch[0], batch[-1]))
    except UNREADABLE:
        pass
    except OperationalError as error:
        if "decode" not in str(error):  # SQLite's complaint about bytes that are not UTF-8
            raise
    if not (half := len(batch) // 2):
        return [(batch[0], "has lost a value, or holds one that cannot be read")]
    return _findings(check, tenant, batch[:half]) + _findings(check, tenant, batch[half:])


def _bad_links(tenant: Tenant, first: int, last: int) -> Iterator[tuple[int, str]]:
    entries = tenant.ledger.filter(sequence__range=(first, last)).order_by("sequence", "pk")
    hashed = ("at", *ledger.HASHED_FIELDS)
    expected, previous = first, ledger.hash_at(tenant, first - 1)
    for entry in walking.rows(
        entries, *hashed, "hash", "item__tenant", at_a_time=walking.SMALL_ROWS
    ):
        if entry.sequence < expected or entry.sequence < 1:
            yield entry.sequence, "was inserted"
        elif entry.sequence > expected or previous is None:
            yield entry.sequence, "follows a gap: what came before it was deleted"
        elif digests.sha256(previous, tenant.public_id, *entry[: len(hashed)]) != entry.hash:
            yield entry.sequence, "does not match its hash: it was edited, moved or inserted"
        elif entry.item_id is not None and entry.tenant != tenant.id:
            yield entry.sequence, "is about an item that was deleted or moved"
        expected, previous = entry.sequence + 1, entry.hash
    # SQLite stores any number there. It would hash as false, yet be in no list of decisions.
    for sequence in entries.exclude(is_event__in=[False, True]).values_list("sequence", flat=True):
        yield sequence, "was edited"
