from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib.admin import AdminSite
from django.contrib.auth.decorators import login_required
from django.db.models import OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.http import require_safe

from reviewqueue.domain.team import access
from reviewqueue.models import LedgerEntry, User, Verification
from reviewqueue.web.accounts import second_step


def auditor_of(request: HttpRequest) -> User:
    """The user of a request that has passed `admin_view`."""
    return cast(User, request.user)


def _second_step(request: HttpRequest) -> HttpResponse | None:
    """The lists mix tenants, so one that requires two-step sign-in requires it for them all."""
    required = access.audited_by(auditor_of(request)).filter(totp_required=True).exists()
    return second_step.detour(request) if required else None


class AuditSite(AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and access.audits(request.user)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        """Signing in is allauth's, so that its throttling and second step cannot be skipped."""
        read_only = require_safe(view)

        @login_required
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: Any) -> Any:
            if not self.has_permission(request):
                raise Http404
            return _second_step(request) or read_only(request, **kwargs)

        return guarded

    def get_urls(self) -> list[URLPattern | URLResolver]:
        """None of Django's own: its autocomplete and content type views reach other models."""
        lists = [
            path(f"{model._meta.verbose_name_plural}/", include(admin.urls))
            for model, admin in self._registry.items()
        ]
        return [
            path("", self.admin_view(self.index), name="index"),
            path("login/", self.admin_view(self.login), name="login"),
            *lists,
        ]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"lists": [model._meta for model in self._registry]}

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:index")

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        """Each tenant's chain, and what its latest verification found."""
        newest = LedgerEntry.objects.filter(tenant=OuterRef("pk")).order_by("-sequence")
        finished = Verification.objects.filter(tenant=OuterRef("pk")).exclude(finished_at=None)
        tenants = access.audited_by(auditor_of(request)).annotate(
            entries=Subquery(newest.values("sequence")[:1]),
            verification_id=Subquery(finished.order_by("-pk").values("pk")[:1]),
        )
        found = Verification.objects.in_bulk([each.verification_id for each in tenants])
        chains = [(each, found.get(each.verification_id)) for each in tenants]
        context = {"chains": sorted(chains, key=lambda pair: pair[0].name.casefold())}
        return TemplateResponse(request, "admin/chains.html", self.each_context(request) | context)
