from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from django.contrib.admin import ModelAdmin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path

from reviewqueue.admin.filters import Choices, Filters
from reviewqueue.admin.selections import Position, Selection
from reviewqueue.admin.sites import auditor_of
from reviewqueue.domain.actors import Actor
from reviewqueue.domain.audit import exporting, formats
from reviewqueue.domain.audit.formats import Format, Record
from reviewqueue.domain.team import access


class AuditAdmin(ModelAdmin[Any]):
    """A list, its export, and a page for each row. There is no route that writes.

    It does without Django's `ChangeList`, which counts rows, pages by offset and takes lookups
    and orderings from the URL.
    """

    filters: ClassVar[type[Filters]]
    choices: ClassVar[Choices]  # of status or action
    exported: ClassVar[Sequence[str]]
    list_per_page = 50

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.admin_site.has_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        guard, name = self.admin_site.admin_view, f"{self.opts.app_label}_{self.opts.model_name}"
        return [
            path("", guard(self.changelist_view), name=f"{name}_changelist"),
            path("export/", guard(self.export_view), name=f"{name}_export"),
            path("<int:pk>/", guard(self.detail_view), name=f"{name}_change"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.all_rows().filter(tenant__in=access.audited_by(auditor_of(request)))

    def all_rows(self) -> QuerySet[Any]:
        """Of every tenant: a `Selection` narrows them, a tenant at a time."""
        return self.opts.model._default_manager.all()

    def details(self, row: Any) -> dict[str, Any]:
        """The context of a row's own page."""
        raise NotImplementedError

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        filters, size = self._filters(request), self.list_per_page
        valid = filters.is_valid()
        found = filters.select(self.all_rows()).page(filters.position, size + 1) if valid else []
        context = {
            "filters": filters,
            "rows": self._at(found[:size]).select_related("tenant"),
            "last": found[size - 1] if len(found) > size else None,
            "formats": Format.choices,
        }
        return self._render(request, self.change_list_template, context, 200 if valid else 400)

    def detail_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        row = get_object_or_404(self.get_queryset(request).select_related("tenant"), pk=pk)
        return self._render(request, self.change_form_template, self.details(row))

    def export_view(self, request: HttpRequest) -> HttpResponseBase:
        filters, name = self._filters(request), str(self.opts.verbose_name_plural)
        if not filters.is_valid():
            return self.changelist_view(request)
        selection = filters.select(self.all_rows())
        for tenant in selection.tenants_with_rows():
            exporting.record(tenant, name, filters.period, by=Actor.person(auditor_of(request)))
        if filters.cleaned_data["format"] == Format.CSV:
            file = formats.as_csv(name, ("tenant", *self.exported), self._records(selection))
        else:
            file = formats.as_jsonl(name, self._records(selection))
        return StreamingHttpResponse(file.download(), headers=file.headers)

    def _filters(self, request: HttpRequest) -> Filters:
        return self.filters(request.GET, access.audited_by(auditor_of(request)), self.choices)

    def _at(self, positions: Sequence[Position]) -> QuerySet[Any]:
        rows = self.all_rows().filter(pk__in=[each.pk for each in positions])
        return rows.order_by(f"-{self.filters.time}", "-pk")

    def _records(self, selection: Selection) -> Iterator[list[Record]]:
        names = dict(selection.tenants.values_list("pk", "public_id"))
        for page in selection.pages(exporting.BATCH):
            records = exporting.records(self._at(page), ("tenant", *self.exported))
            yield [each | {"tenant": names[each["tenant"]]} for each in records]

    def _render(
        self, request: HttpRequest, template: Any, context: dict[str, Any], status: int = 200
    ) -> HttpResponse:
        shared = self.admin_site.each_context(request) | {"opts": self.opts}
        return render(request, template, shared | context, status=status)
