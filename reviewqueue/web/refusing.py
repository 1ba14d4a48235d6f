"""Forms whose last word is the domain's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.text import capfirst

from reviewqueue.domain.refusals import Forbidden, Invalid, NotFound, Stale
from reviewqueue.web import errors
from reviewqueue.web.guards import View


class DomainForm(forms.Form):
    def __init__(self, request: HttpRequest, *, blank: bool = False, **kwargs: Any) -> None:
        super().__init__(request.POST if request.method == "POST" and not blank else None, **kwargs)
        self.request = request

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Leave the block on a refusal of what was typed, and show it beside its field."""
        try:
            yield
        except Invalid as refusal:
            field = refusal.field if refusal.field in self.fields else None
            self.add_error(field, capfirst(refusal.problem) or "")
        except Stale as refusal:
            self.add_error(None, str(refusal))

    def page(self, template: str, **context: Any) -> HttpResponse:
        status = 422 if self.errors else 200
        return render(self.request, template, {"form": self, **context}, status=status)


def answers_refusals(view: View) -> View:
    """A refusal that is not about a field becomes an error page."""

    @wraps(view)
    def answering(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except (NotFound, Forbidden) as refusal:
            status = 404 if isinstance(refusal, NotFound) else 403
            return errors.answer(request, status, refusal.code, str(refusal))

    return answering
