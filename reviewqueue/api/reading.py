"""Reading a request, where Django or Ninja would silently drop a part of it."""

import json
from functools import wraps
from typing import Any

from django.http import HttpRequest
from ninja.operation import Operation
from ninja.params.models import QueryModel
from ninja.parser import Parser

from reviewqueue.domain import limits
from reviewqueue.domain.refusals import Invalid
from reviewqueue.models.fields import ID_LENGTH


class BoundedParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        try:
            return limits.parse_json(request.body.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise Invalid("body", limits.NOT_UTF8) from None
        except json.JSONDecodeError as error:
            raise Invalid("body", f"is not valid JSON: {error}") from None
        except ValueError as error:
            raise Invalid("body", str(error)) from None


def refuse_unknown_parameters(operation: Operation) -> None:
    """Ignoring `?staus=pending` would list everything."""
    view = operation.view_func
    known = [
        field.alias or name
        for model in operation.models
        if issubclass(model, QueryModel)
        for name, field in model.model_fields.items()
    ]

    @wraps(view)
    def checked(request: HttpRequest, **values: Any) -> Any:
        for name, given in request.GET.lists():
            if name not in known:
                problem = f"is not a parameter of this call, which takes {', '.join(known)}"
                raise Invalid(name[:ID_LENGTH], problem)
            if len(given) > 1:
                raise Invalid(name, "may be given only once")
        return view(request, **values)

    operation.view_func = checked
