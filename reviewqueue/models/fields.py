import json
from typing import Any

from django.db import models

ID_LENGTH = 200

to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class ExactJSONField(models.Field[Any, Any]):
    """JSON kept as text, because jsonb reorders keys and turns 1e22 into an integer.

    None is JSON's null, a value like any other; the column is never NULL.
    """

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str:
        return to_json(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)  # None comes from an outer join
