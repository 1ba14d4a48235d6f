"""Full-text search of private text, for members.

The worker indexes items just after they arrive, because doing it at intake halves bulk speed.
"""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import regex
from django.db.models import Exists, OuterRef, QuerySet

from reviewqueue.domain.locking import locked
from reviewqueue.models import Item, ItemQuerySet, SearchEntry

BATCH = 200
BATCH_BYTES = 2**20
ITEM_FIELDS = ("public_id", "request_id", "reason", "evidence_refs")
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


def matching(items: ItemQuerySet, tenant_id: int, query: str) -> QuerySet[SearchEntry]:
    """The entries of those items that hold every word of the query, newest first."""
    terms = list(dict.fromkeys(_terms(query, as_query=True)))[:QUERY_TERMS]
    if not terms:
        return SearchEntry.objects.none().order_by("-pk")
    entries = SearchEntry.objects.filter(terms__has_all=[_tenant_term(tenant_id), *terms])
    # Written from the index outwards, so that it is read in order and only as far as the page.
    return entries.filter(Exists(items.filter(pk=OuterRef("pk")))).defer("terms").order_by("-pk")


def catch_up() -> int:
    """Index a batch of new and changed items. Returns how many."""
    stale = Item.objects.filter(indexed=False).order_by("id")
    tenant_id = stale.values_list("tenant", flat=True).first()
    if tenant_id is None:
        return 0
    # The slow part happens before the lock is taken.
    entries, versions, size = {}, {}, 0
    batch = stale.filter(pk__in=stale.values("pk")[:BATCH]).select_related("case", "line")
    batch = batch.only("tenant", "kind", "digest", *ITEM_FIELDS, "case", "line")
    for item in batch.iterator(chunk_size=20):
        if item.tenant_id == tenant_id and size < BATCH_BYTES:
            text = "\n".join(_strings(_searchable(item)))
            entries[item.pk] = SearchEntry(pk=item.pk, terms=_vocabulary(tenant_id, text))
            versions[item.pk], size = item.digest, size + len(text)
    with locked(tenant_id):
        now = Item.objects.filter(pk__in=entries).values_list("pk", "digest", "erased_at")
        fresh = {pk: erased_at for pk, digest, erased_at in now if digest == versions[pk]}
        SearchEntry.objects.filter(pk__in=fresh).delete()
        SearchEntry.objects.bulk_create(entries[pk] for pk, erased in fresh.items() if not erased)
        Item.objects.filter(pk__in=fresh).update(indexed=True)
    return len(entries)


def _searchable(item: Item) -> list[Any]:
    ids = [getattr(item, name) for name in ITEM_FIELDS]
    if item.is_case:
        case = item.case
        context = [case.context.get(name) for name in ("prompt", "original_text", "evidence")]
        return [*ids, case.candidate_text, case.edited_text, context, case.tool, case.metadata]
    line = item.line
    rows = [[r.handle_id, r.incumbent_value, r.challenger_value] for r in item.adjudications.all()]
    return [*ids, line.agent_id, line.subject, line.predicate, line.standing.get("fact"), rows]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)
    elif value is not None:
        yield str(value)


def _vocabulary(tenant_id: int, text: str) -> str:
    kept, room = [_tenant_term(tenant_id)], VOCABULARY_BYTES
    for term in dict.fromkeys(_terms(text)):
        if (room := room - len(term.encode()) - 4) < 0:
            break
        kept.append(term)
    return " ".join(kept)


def _terms(text: str, *, as_query: bool = False) -> Iterator[str]:
    if not text.isascii():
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
