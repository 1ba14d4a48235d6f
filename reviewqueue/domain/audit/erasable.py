"""The columns that erasure empties, and that verification then expects to find empty.

The engines' opaque claim refs stay, so that a verdict can still be delivered.
"""

from collections.abc import Iterator
from typing import Any

from django.db.models import CharField, Model, Q, QuerySet
from django.db.models.functions import Cast

from reviewqueue.models import Adjudication, Case, Item, Line, Note

ITEM: dict[str, Any] = {
    "request_id": "",
    "source_kind": "",
    "reason": "",
    "evidence_refs": [],
    "hook": "",
    "policy_decision": "",
    "threshold": None,
    "score": None,
    "salt": "",
}
CASE: dict[str, Any] = {
    "candidate_text": "",
    "edited_text": "",
    "context": {},
    "metadata": {},
    "safety_event": {},
}
LINE: dict[str, Any] = {
    # The key is an unsalted hash of the subject. Blank keys would make erased lines one line.
    "key": Cast("pk", CharField()),
    "agent_id": "",
    "subject": "",
    "predicate": "",
    "history": [],
    "belief": {},
    "standing": {},
}
ROW: dict[str, Any] = {"incumbent_value": "", "challenger_value": "", "payload": {}, "digest": ""}

# Each table, its column that names the item, and what is left in it.
TABLES: list[tuple[type[Model], str, dict[str, Any]]] = [
    (Item, "pk", ITEM),
    (Case, "item", CASE),
    (Line, "item", LINE),
    (Adjudication, "item", ROW),
]


def empty(item_ids: list[int]) -> None:
    for model, item, blanks in TABLES:
        model._default_manager.filter(Q((f"{item}__in", item_ids))).update(**blanks)
    Note.objects.filter(item__in=item_ids).delete()


def leftovers(items: QuerySet[Item]) -> Iterator[int]:
    """The ids of those items that are not empty."""
    for model, item, blanks in TABLES:
        rows = model._default_manager.filter(Q((f"{item}__in", items)))
        yield from rows.exclude(**blanks).values_list(item, flat=True)
    yield from Note.objects.filter(item__in=items).values_list("item", flat=True)
