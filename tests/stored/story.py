"""A short history with every kind of row in it, told in a `Site`'s own Django."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import director_ai
from allauth.account.models import EmailAddress
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from allauth.socialaccount.models import SocialAccount
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from reviewqueue.domain import (
    deciding,
    deliveries,
    expiry,
    health,
    leases,
    mirroring,
    releasing,
    routing,
    searching,
)
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import checkpoints, erasing, reads, verifying
from reviewqueue.domain.insights import rolling
from reviewqueue.domain.notifications.notifying import Notifier
from reviewqueue.domain.team import accounts, invitations, members, policy, resets, tenants, tokens
from reviewqueue.domain.webhooks import endpoints, sending
from reviewqueue.models import (
    Delivery,
    DeliveryFailure,
    Invitation,
    Message,
    PendingScrub,
    Role,
    Tenant,
    Vote,
)
from tests.stored import visiting
from tests.support import build, team
from tests.webhooks.receiver import Receiver

TOTP_KEY = "JBSWY3DPEHPK3PXP" * 2
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
AWKWARD = {"z": 70.0, "a": [70, "10115", 10115, 2**53 + 1, 2**70, 1e22, None], "\\N": "\t\r\n😀"}
# The story need not take every value of these.
SAMPLED = {Vote: {"action", "cause"}, Message: {"problem"}, Invitation: {"role"}}


def tell():
    """Returns what only this version knew: its secrets, checkpoints and answers."""
    tenants.set_up_link()
    tenant = tenants.create("acme", by=OPERATOR, public_id="Acme GmbH", undo_window=timedelta())
    other = tenants.create("globex", by=OPERATOR)
    mia, ana, ben = _team(tenant, other)
    token = tokens.issue([tenant], by=OPERATOR, scopes=["submit", "read", "decide"])
    with Receiver() as receiver:
        webhook, _ = endpoints.add(tenant, receiver.url, endpoints.TOPICS, by=OPERATOR)
        _cases(tenant, mia, ana, ben)
        _conflicts(tenant, ana)
        _mirrored(tenant, mia)
        _imported(other)
        _votes(tenant, ana, ben)
        webhook_secret = _tell_the_world(webhook, receiver)
    _erase(tenant)
    answers = visiting.answers(token)
    _background_work(tenant)
    _check_nothing_is_missing()
    return {
        "token": token,
        "password": team.PASSWORD,
        "totp_key": TOTP_KEY,
        "webhook_secret": webhook_secret,
        "checkpoints": [checkpoints.now(each).as_json() for each in (tenant, other)],
        "answers": answers,
    }


def _team(tenant, other):
    def join(name, role):
        return members.add(tenant, accounts.create(name, team.PASSWORD), role, by=OPERATOR)

    mia, ana, ben = join("mia", Role.MANAGER), join("ana", Role.REVIEWER), join("ben", Role.VIEWER)
    members.change_role(ben, Role.REVIEWER, by=OPERATOR)
    ben.refresh_from_db()
    members.remove(join("leaver", Role.REVIEWER), by=OPERATOR)
    resets.issue(join("vic", Role.VIEWER).user, by=mia.user)
    members.add(other, mia.user, Role.MANAGER, by=OPERATOR)
    accounts.create("root", superuser=True)
    accounts.add_auditor(accounts.create("audrey"), [tenant], by=OPERATOR)
    for label in ("Withdrawn", "Zoë"):
        invitations.invite(tenant, Role.REVIEWER, by=mia.user, label=label)
    invitations.revoke(tenant, tenant.invitations.get(label="Withdrawn").pk, by=mia.user)

    TOTP.activate(ana.user, TOTP_KEY)
    RecoveryCodes.activate(ana.user)
    EmailAddress.objects.create(user=ana.user, email="ana@example.com", verified=True)
    SocialAccount.objects.create(user=ben.user, provider="sso", uid="subject-1")
    visiting.browser().post("/accounts/login/", {"login": "ben", "password": "wrong"})
    visiting.browser("mia")

    tokens.revoke(tokens.find(tokens.issue(None, by=OPERATOR, name="old")), by=OPERATOR)
    tokens.issue([tenant, other], by=OPERATOR, name="both", lifetime=timedelta(days=90))
    _change_policy(tenant, approvals={"critical": 2}, response_targets={"high": 3600})
    _change_policy(other, ttl=timedelta(days=36_500), retention=timedelta(days=36_500))
    for paused in (True, False):
        policy.set_paused(tenant, paused, by=OPERATOR)
    return mia, ana, ben


def _cases(tenant, mia, ana, ben):
    def case(name, text="Refunds are possible for 90 days.", **fields):
        return build.case(tenant, text, case_id=name, **fields)

    pending = case(
        "pending",
        "Avoid penicillin.\r\n青霉素 \u202e\u2028 <b>'\\N'</b>\n\\.\n",
        request_id="request-1",
        reason="Contradicts the chart.",
        priority="high",
        metadata={"ward": "7"},
        context={"prompt": "Any allergies?", "original_text": "None.", "guard": AWKWARD},
        safety_event={"hook_id": "chat", "threshold": 0.6, "observed_score": 0.31, **AWKWARD},
    )
    reads.record_view(ana, pending)
    routing.comment(pending, "I will ask the ward.", by=ana)
    leases.skip(ben, pending.pk)
    leases.take(ana, case("leased/München 1", priority="low"))
    routing.assign(case("assigned"), ben.user, by=ana, note="Yours?")
    routing.escalate(case("escalated"), by=ana)

    team.vote(ana, case("approved"), edit="Refunds are possible for 30 days.")
    released = build.decided(case("released"))
    releasing.release(released, by=build.PROGRAM, release_id="release-1", key="key-1")
    team.vote(mia, case("rejected"), "reject", reason=tenant.reason_presets[0])
    build.decided(case("retry"), "request_retry", reason="Cite it.", metadata={"budget": "2"})
    tool = {"tool": {"name": "pay"}, "actions": ["approve"]}
    case("tool call", '{"euros": 70.0}', retry_of="retry", context=tool)
    deciding.withdraw(case("withdrawn"), by=build.PROGRAM)
    build.overdue(case("expired"))
    expiry.sweep()
    team.vote(ana, case("erased", "Jo Bloggs"), "reject", reason="It names Jo Bloggs.")


def _conflicts(tenant, ana):
    def line(name, incumbent, *challengers, **fields):
        for number, value in enumerate(challengers):
            named = {"handle_id": f"{name}-{number}", "subject": name}
            item = build.conflict(tenant, incumbent, value, **named, **fields)
        return item

    claim = {"claim_ref": "ref-live", "fact": {"value": 70.0}}
    line("open", 70, 70.0, "10115", 2**53 + 1, None, AWKWARD)
    line("late", "Al", "Bo", line={"history": [claim], "belief": claim, "standing": claim})
    won = line("won", "Alice", "Bob", "Carol")
    team.vote(ana, won, "challenger", winner=won.adjudications.last().pk)
    deliveries.report(won, Delivery.APPLIED, "", {"value": "Carol"})
    team.vote(ana, line("kept", 10115, "10115"), "incumbent")
    team.vote(ana, line("both", "peanuts", "shellfish"), "abstain")
    line("erased", "Jo", "Joe")


def _mirrored(tenant, mia):
    mirrored = {"bridge": "nightly", "source": "file-1"}
    mirroring.heard_from(tenant, "default", "nightly", "mempill 0.4.0")
    gone = build.conflict(tenant, handle_id="elsewhere", **mirrored)
    mirroring.row_settled_elsewhere(gone.adjudications.get(), "denied", by=build.PROGRAM)
    sent = build.case(tenant, case_id="released elsewhere", **mirrored)
    mirroring.case_settled_elsewhere(sent, "released", by=build.PROGRAM, release_id="release-2")
    for cause in DeliveryFailure:
        failed = build.decided(build.case(tenant, case_id=f"failed {cause}", **mirrored))
        deliveries.report(failed, Delivery.FAILED, cause, None)
    deliveries.retry(failed, by=mia)
    deliveries.report(failed, Delivery.FAILED, cause, None)


def _imported(tenant):
    with TemporaryDirectory() as folder:
        file = Path(folder, "review.db")
        with closing(director_ai.HumanReviewQueue(file)) as queue:
            for name in ("waiting", "sent"):
                queue.enqueue_case(candidate_text=name, evidence_refs=["kb://1"], case_id=name)
            queue.decide("sent", reviewer_id="olga", action="approve", reason="Checked.")
            queue.release("sent", reviewer_id="olga", release_id="release-3")
        call_command("import_director_ai", file, tenant=tenant.slug, stdout=StringIO())


def _votes(tenant, ana, ben):
    agreed, half_agreed, cancelled = (
        build.case(tenant, case_id=name, priority="critical")
        for name in ("agreed", "half agreed", "cancelled")
    )
    for member, item in ((ana, agreed), (ben, agreed), (ana, half_agreed), (ben, cancelled)):
        team.vote(member, item, reason="Matches the policy.")
    deciding.withdraw(cancelled, by=build.PROGRAM)
    disputed = build.conflict(tenant, handle_id="disputed", subject="dose", priority="critical")
    team.vote(ana, disputed, "challenger")
    team.vote(ben, disputed, "incumbent")

    _change_policy(tenant, undo_window=timedelta(seconds=5))
    team.vote(ana, build.case(tenant, case_id="undoable"), edit="Edited just before the stop.")
    # So that it is due whatever the clock says where the database is opened.
    tenant.votes.filter(state=Vote.State.UNDOABLE).update(effective_at=LONG_AGO)


def _tell_the_world(webhook, receiver):
    """Returns the webhook's secret."""
    while sending.send_batch(webhook.pk):
        pass
    with override_settings(NOTIFICATION_CHANNELS=[("", receiver.url.replace("http", "json"))]):
        Notifier().run()
    receiver.status = 500
    endpoints.send_test(webhook)
    sending.send_batch(webhook.pk)
    spare, _ = endpoints.add(webhook.tenant, receiver.url, endpoints.TOPICS[:1], by=OPERATOR)
    endpoints.remove(spare, by=OPERATOR)
    endpoints.change(webhook, url="https://hooks.example.invalid/", by=OPERATOR)
    return endpoints.rotate(webhook, by=OPERATOR)


def _erase(tenant):
    for criteria in (erasing.Criteria(id="erased"), erasing.Criteria(subject="erased")):
        erasing.erase(tenant, criteria, by=OPERATOR, newest=tenant.items.latest("pk").pk)


def _background_work(tenant):
    visiting.browser("mia").get("/t/acme/audit/export/", {"format": "jsonl"})
    while searching.catch_up() or rolling.catch_up():
        pass
    health.beat(health.VITAL_JOB)
    verifying.verify(tenant, [], by=OPERATOR)
    verifying.request(tenant, [checkpoints.now(tenant)], by=OPERATOR)


def _change_policy(tenant, **rules):
    seen = policy.version(Tenant.objects.get(pk=tenant.pk))
    policy.change(tenant, rules, seen=seen, by=OPERATOR)


def _check_nothing_is_missing():
    missing = []
    for model in apps.get_app_config("reviewqueue").get_models(include_auto_created=True):
        rows = model._base_manager
        if model._meta.proxy or model._meta.db_table.startswith("reviewqueue_user_"):
            continue  # Django's groups and permissions are not used
        if not (rows.exists() or (model is PendingScrub and connection.vendor != "sqlite")):
            missing.append(model.__name__)
        for field in model._meta.fields:
            if field.choices and field.name not in SAMPLED.get(model, ()):
                unused = dict(field.choices).keys() - set(rows.values_list(field.name, flat=True))
                missing += [f"{field}={value}" for value in unused]
    assert not missing, f"Add these to the story: {missing}"
