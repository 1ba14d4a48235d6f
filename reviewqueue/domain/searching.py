"""Full-text search of private text, for members.

The worker indexes items just after they arrive, because doing it at intake halves bulk speed.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import pairwise
from typing import Any

import regex
from django.db import connection
from django.db.models import Exists, F, Max, OuterRef, QuerySet
from django.utils import timezone

from reviewqueue.domain.isolation import PLAIN, Round
from reviewqueue.domain.locking import locked
from reviewqueue.models import Adjudication, Item, ItemQuerySet, SearchEntry
from reviewqueue.models.prepared import Prepared

BATCH = 500
BATCH_BYTES = 2**20
FLOOD = timedelta(seconds=1)  # in which a whole batch arrived
PATIENCE = timedelta(seconds=30)
SEARCHED = (
    *("public_id", "request_id", "reason", "evidence_refs"),
    *("case__candidate_text", "case__edited_text", "case__metadata"),
    *("line__agent_id", "line__subject", "line__predicate"),
)
SAMPLE, COMMON = 20_000, 50  # entries, and matches among them
TERM_LENGTH = 60
QUERY_TERMS = 32
VOCABULARY_BYTES = 900_000  # a tsvector holds 1 MB

# Scripts written without spaces are indexed as characters and pairs of them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TOKEN = regex.compile(
    rf"(?V1)([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{So}})(\*?)"
)
# Accents, optional vowel signs, and characters that have no width.
_IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\p{DI}]+")
# Marks past the 30th on one letter, because normalizing a run of them takes quadratic time.
_PILED = regex.compile(r"[\p{M}\p{DI}\uff9e\uff9f]{30}\K[\p{M}\p{DI}\uff9e\uff9f]+")


def matching(items: ItemQuerySet, tenant_id: int, query: str) -> QuerySet[SearchEntry]:
    """The entries of those items that hold every word of the query, newest first."""
    terms = list(dict.fromkeys(_terms(query, as_query=True)))[:QUERY_TERMS]
    if not terms:
        return SearchEntry.objects.none().order_by("-pk")
    entries = SearchEntry.objects.filter(terms__has_all=[_tenant_term(tenant_id), *terms])
    # Written from the index outwards, so that it is read in order and only as far as the page.
    found = entries.filter(Exists(items.filter(pk=OuterRef("pk")))).defer("terms")
    if connection.vendor == "postgresql" and not _common(entries):
        # Its index has no order, so it would test every entry, newest first, to find a rare word.
        return found.annotate(place=F("pk") + 0).order_by("-place")
    return found.order_by("-pk")


def _common(entries: QuerySet[SearchEntry]) -> bool:
    """Whether the newest entries alone would fill a page."""
    newest = SearchEntry.objects.aggregate(newest=Max("pk", default=0))["newest"]
    return entries.filter(pk__gt=newest - SAMPLE)[:COMMON].count() == COMMON


def catch_up_between_floods(tenants: Round = PLAIN) -> int:
    """Give way to a bulk import for a while, so that reviewers do not queue behind both."""
    waiting = _unindexed(tenants)
    if not waiting.exists():
        return 0
    flooding = _arrived_within(FLOOD, waiting.reverse()[BATCH - 1 : BATCH])
    return 0 if flooding and _arrived_within(PATIENCE, waiting[:1]) else catch_up(tenants)


def catch_up(tenants: Round = PLAIN) -> int:
    """Index a batch of new and changed items. Returns how many."""
    batch = defaultdict(list)
    for pk, tenant_id in _unindexed(tenants).values_list("pk", "tenant")[:BATCH]:
        batch[tenant_id].append(pk)
    return sum(tenants.each(batch, lambda tenant_id: _index(tenant_id, batch[tenant_id])).values())


def _unindexed(tenants: Round) -> ItemQuerySet:
    """Without the failing tenants' items, which would come to fill every batch."""
    return Item.objects.filter(indexed=False).exclude(tenant__in=tenants.failing).order_by("id")


def _arrived_within(period: timedelta, item: ItemQuerySet) -> bool:
    recent = Item.objects.filter(created_at__gt=timezone.now() - period)
    return recent.filter(pk__in=item.values("pk")).exists()


def _index(tenant_id: int, pks: list[int]) -> int:
    # The slow part happens before the lock is taken.
    entries, size = {}, 0
    for pk, digest, text in _texts(pks):
        entries[pk] = digest, _vocabulary(tenant_id, text)
        if (size := size + len(text)) > BATCH_BYTES:
            break
    _store(tenant_id, entries)
    return len(entries)


def _texts(pks: list[int]) -> Iterator[tuple[int, str, str]]:
    """Each item's key, digest and text."""
    items = Item.objects.filter(pk__in=pks).order_by("id")
    found = items.values_list("pk", "digest", "case__context", "line__standing", *SEARCHED)
    for pk, digest, context, standing, *values in found.iterator(chunk_size=20):
        if context is None:
            values += [standing.get("fact"), *_rows.rows(pk)]
        else:
            values += map(context.get, ("prompt", "original_text", "evidence", "tool"))
        yield pk, digest, "\n".join(_strings(values))


@Prepared
def _rows(item_id: int) -> QuerySet[Adjudication, tuple[str, Any, Any]]:
    rows = Adjudication.objects.filter(item=item_id)
    return rows.values_list("handle_id", "incumbent_value", "challenger_value")


def _store(tenant_id: int, entries: dict[int, tuple[str, str]]) -> None:
    """Unless the item has changed since it was read, or been erased."""
    with locked(tenant_id):
        now = Item.objects.filter(pk__in=entries).values_list("pk", "digest", "erased_at")
        fresh = {pk: erased_at for pk, digest, erased_at in now if digest == entries[pk][0]}
        SearchEntry.replace(
            {pk: None if erased else entries[pk][1] for pk, erased in fresh.items()}
        )
        Item.objects.filter(pk__in=fresh).update(indexed=True)


def _strings(values: Iterable[Any]) -> Iterator[str]:
    for child in values:
        if isinstance(child, dict | list | tuple):
            yield from _strings(child.values() if isinstance(child, dict) else child)
        elif child is not None:
            yield str(child)


def _vocabulary(tenant_id: int, text: str) -> str:
    kept, room = [_tenant_term(tenant_id)], VOCABULARY_BYTES
    for term in dict.fromkeys(_terms(text)):
        if (room := room - len(term.encode()) - 4) < 0:
            break
        kept.append(term)
    return " ".join(kept)


def _terms(text: str, *, as_query: bool = False) -> Iterator[str]:
    if not text.isascii():
        text = _PILED.sub("", text)
        text = unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFKD", text)))
    # Each distinct chunk once: most of a long text is repeats.
    for run, word, star in _TOKEN.findall(" ".join(dict.fromkeys(text.casefold().split()))):
        if word:
            yield word[:TERM_LENGTH] + (star if as_query else "")
            continue
        yield from (first + second for first, second in pairwise(run))
        if len(run) == 1 or not as_query:
            yield from run


def _tenant_term(tenant_id: int) -> str:
    return f"§{tenant_id}"  # no text yields a term with this sign
