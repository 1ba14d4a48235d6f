"""A tenant's history, with a secret planted wherever a person or a producer can write."""

from django.apps import apps
from django.db import connection

from reviewqueue.domain import deliveries, expiry, mirroring, releasing, routing, searching, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import reads, verifying
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Delivery, Tenant
from tests.support import build

SECRET = "zyxomycin"


def case(tenant, name, secret=SECRET, **fields):
    said = {
        "request_id": f"request {secret}",
        "source_kind": secret,
        "reason": secret,
        "evidence_refs": [secret],
        "metadata": {secret: secret},
        "context": {"prompt": secret, "evidence": {secret: secret}},
        "safety_event": {"hook_id": secret, "policy_decision": secret, "observed_score": 0.31},
    }
    return build.case(tenant, f"Take {secret} daily.", case_id=name, **said | fields)


def line(tenant, name, *challengers, secret=SECRET):
    claim = {"claim_ref": "ref-live", "fact": {"value": secret}}
    for challenger in challengers:
        item = build.conflict(
            tenant,
            secret,
            f"{challenger} {secret}",
            handle_id=f"{name}-{challenger}",
            agent_id=f"agent {secret}",
            subject=f"{name} {secret}",
            predicate=secret,
            sides={
                "incumbent": {"claim_ref": "ref-old", "source": secret},
                "challenger": {"claim_ref": f"ref-{challenger}"},
            },
            line={"history": [claim], "belief": claim, "standing": claim},
        )
    return item


def tell(tenant, secret=SECRET):
    Tenant.objects.filter(pk=tenant.pk).update(approvals={"critical": 2})
    rita, ravi = build.member(tenant, "rita"), build.member(tenant, "ravi")
    names = ("pending", "released", "edited", "rejected", "expired", "approved")
    items = {name: case(tenant, name, secret) for name in names}
    items |= {
        name: case(tenant, name, secret, priority="critical") for name in ("agreed", "half agreed")
    }
    items |= {
        name: line(tenant, name, "a", "b", secret=secret)
        for name in ("open", "won", "kept", "gone")
    }
    reads.record_view(rita, items["pending"], items["edited"], items["open"])
    line(tenant, "open", "c", secret=secret)
    routing.comment(items["pending"], secret, by=rita)
    routing.assign(items["pending"], None, by=rita, note=secret)
    releasing.release(build.decided(items["released"]), by=build.PROGRAM, release_id="release-1")
    voting.cast(rita, items["edited"].pk, Choice(Action.APPROVE, None, edit=f"Avoid {secret}."))
    build.decided(items["rejected"], "reject", reason=secret, metadata={"why": secret})
    build.decided(items["approved"])
    build.overdue(items["expired"])
    expiry.sweep(tenant)
    for member, name in ((rita, "agreed"), (ravi, "agreed"), (rita, "half agreed")):
        voting.cast(member, items[name].pk, Choice(Action.APPROVE, None, reason=secret))
    build.decided(items["won"], "challenger", winner=items["won"].adjudications.last().pk)
    build.decided(items["kept"], "incumbent")
    deliveries.report(items["kept"], Delivery.APPLIED, "", {"value": secret})
    mirroring.rehome(items["gone"], tenant.bridges.create(producer="default", name="file"), "")
    for row in items["gone"].adjudications.all():
        mirroring.row_settled_elsewhere(row, "denied", by=build.PROGRAM)
    while searching.catch_up():
        pass
    return {name: build.fresh(item) for name, item in items.items()}


def problem(tenant, *kept):
    return verifying.verify(tenant, kept, by=OPERATOR).problem


def tables_holding(text):
    found = set()
    with connection.cursor() as cursor:
        for table in {model._meta.db_table for model in apps.get_models()}:
            cursor.execute(f"SELECT * FROM {table}")
            if text in str(cursor.fetchall()):
                found.add(table.removeprefix("reviewqueue_"))
    return found
