"""What a token may reach. Every endpoint finds its rows through here."""

from dataclasses import dataclass, field
from typing import TypeVar

from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from ninja.security import HttpBearer

from reviewqueue.domain.actors import Actor
from reviewqueue.domain.refusals import Ambiguous, Forbidden, Invalid, NotFound
from reviewqueue.domain.team import tokens
from reviewqueue.models import Adjudication, Item, ItemQuerySet, Kind, Scope, Tenant, Token

M = TypeVar("M", bound=Model)


@dataclass
class Caller:
    token: Token
    _tenants: dict[str | None, list[Tenant]] = field(default_factory=dict)

    @property
    def producer(self) -> str:
        return self.token.name

    @property
    def sole_producer(self) -> str:
        """Whose items it may know of. Blank for everyone's, with `read` or `decide`."""
        return "" if self.token.has(Scope.READ) or self.token.has(Scope.DECIDE) else self.producer

    def actor(self, on_behalf_of: str = "") -> Actor:
        return Actor.token(self.token, on_behalf_of)

    def require(self, scope: Scope) -> None:
        if not self.token.has(scope):
            raise Forbidden(f"This needs a token with the {scope} scope.")

    def owns(self, item: Item) -> bool:
        return self.token.has(Scope.SUBMIT) and item.producer == self.producer

    def tenants(self, tenant_id: str | None) -> list[Tenant]:
        """The tenant named, or with None all of the token's."""
        return self._reach(None) if tenant_id is None else [self.tenant(tenant_id)]

    def tenant_pks(self, tenant_id: str | None) -> list[int]:
        return [tenant.pk for tenant in self.tenants(tenant_id)]

    def tenant(self, tenant_id: str | None) -> Tenant:
        """The tenant named, or the token's only one. Whose data it is is never guessed."""
        match self._reach(tenant_id or None):
            case [tenant]:
                return tenant
            case _ if tenant_id:
                raise Invalid("tenant_id", "names no tenant of this token")
        raise Invalid("tenant_id", "is required unless the token has exactly one tenant")

    def sees(self, through: str = "") -> Q:
        return Q(**{f"{through}producer": self.producer}) if self.sole_producer else Q()

    def items(self, tenant_id: str | None) -> ItemQuerySet:
        return Item.objects.filter(self.sees(), tenant__in=self.tenants(tenant_id))

    def rows(self, tenant_id: str | None) -> QuerySet[Adjudication]:
        rows = Adjudication.objects.filter(self.sees("item__"), tenant__in=self.tenants(tenant_id))
        return rows.select_related("item__tenant")

    def case(self, case_id: str, tenant_id: str | None, *, own: bool = False) -> Item:
        cases = self.items(tenant_id).filter(kind=Kind.CASE, public_id=case_id)
        if own:
            self.require(Scope.SUBMIT)
            cases = cases.filter(producer=self.producer)
        return _only(cases.select_related("tenant", "case"))

    def row(self, handle_id: str, tenant_id: str | None, *, own: bool = False) -> Adjudication:
        rows = self.rows(tenant_id).filter(handle_id=handle_id)
        if own:
            self.require(Scope.SUBMIT)
            rows = rows.filter(item__producer=self.producer)
        return _only(rows)

    def _reach(self, tenant_id: str | None) -> list[Tenant]:
        if tenant_id not in self._tenants:  # a batch asks once for each of its items
            self._tenants[tenant_id] = tokens.reached(self.token, tenant_id)
        return self._tenants[tenant_id]


def _only(rows: QuerySet[M]) -> M:
    match list(rows[:2]):
        case [row]:
            return row
        case []:
            raise NotFound
    raise Ambiguous


class Request(HttpRequest):
    auth: Caller


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Caller | None:
        found = tokens.authenticate(token)
        return Caller(found) if found else None
