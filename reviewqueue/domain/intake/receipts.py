from dataclasses import dataclass

from reviewqueue.models import Item


@dataclass(frozen=True)
class Receipt:
    id: str  # of the case, or the row's handle
    item: Item
    created: bool  # False where the same thing had already arrived
