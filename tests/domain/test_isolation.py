"""The worker's real jobs, a round at a time. A lock that is held is in test_workers.py."""

import json
import sqlite3
from datetime import timedelta

import psycopg
import pytest
from django.core.management import CommandError
from django.db import OperationalError, connection
from django.db.models import Value
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reviewqueue.domain import expiry, health, metrics, searching, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import verifying
from reviewqueue.domain.isolation import PLAIN, IsolatedRound
from reviewqueue.logs import JSONFormatter
from reviewqueue.management.jobs import AFTER_A_FAILURE, JOBS, Job, Runner
from reviewqueue.models import Case, Heartbeat, LedgerEntry, Tenant
from tests.support import build, team
from tests.webhooks.receiver import Receiver

pytestmark = pytest.mark.django_db

# By job, what is true of a tenant that it has served.
SERVED = {
    "votes": {"items__status": "approved"},
    "sweep": {"items__status": "expired"},
    "search": {"items__indexed": True},
    "retention": {"items__erased_at__isnull": False},
    "verify": {"verifications__finished_at__isnull": False},
    "notifications": {"watches__isnull": False},
    "insights": {"rollup__last_item__gt": 0},
}


def with_work_for_every_job(slug):
    tenant = build.tenant(slug, undo=5, retention=timedelta(days=1))
    team.vote(build.member(tenant, "ana"), build.case(tenant))
    build.overdue(build.case(tenant))
    verifying.request(tenant, [], by=OPERATOR)
    tenant.items.update(created_at=timezone.now() - timedelta(days=2))
    tenant.votes.update(effective_at=timezone.now())
    return tenant


def set_approvals(tenant, raw):
    Tenant.objects.filter(pk=tenant.pk).update(approvals=Value(raw))


@pytest.fixture
def spoilt(db):
    """It comes first in every round, and its own row cannot be read."""
    tenant = with_work_for_every_job("spoilt")
    set_approvals(tenant, "{penicillin")
    return tenant


@pytest.fixture
def sound(spoilt, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as chat:
        settings.NOTIFICATION_CHANNELS = [("", f"json://127.0.0.1:{chat.server_port}/")]
        yield with_work_for_every_job("sound")


@pytest.fixture
def wait(monkeypatch):
    """Time stands still, but for this."""
    moments = [timezone.now() + timedelta(minutes=1)]
    monkeypatch.setattr(timezone, "now", lambda: moments[-1])
    return lambda seconds: moments.append(moments[-1] + timedelta(seconds=seconds))


def runner_of(name):
    return Runner(next(job for job in JOBS if job.name == name))


def served(name):
    return set(Tenant.objects.filter(**SERVED[name]).values_list("slug", flat=True))


def logged(caplog):
    return [json.loads(JSONFormatter().format(record)) for record in caplog.records]


def beaten():
    return set(Heartbeat.objects.values_list("job", flat=True))


def test_each_job_is_tried_here_unless_it_takes_no_tenants_lock():
    assert {job.name for job in JOBS} - SERVED.keys() == {"webhooks", "outbox", "scrub"}


@pytest.mark.parametrize("name", SERVED)
def test_a_failure_in_one_tenant_is_logged_and_stops_no_other(name, spoilt, sound, caplog):
    runner_of(name).run_once()

    assert served(name) == {"sound"}
    (record,) = logged(caplog)
    assert (record["job"], record["tenant"], record["error"]) == (
        name,
        spoilt.pk,
        "JSONDecodeError",
    )


@pytest.mark.parametrize("name", SERVED)
def test_a_failing_tenant_rests_and_is_served_once_it_is_mended(name, spoilt, sound, wait, caplog):
    runner = runner_of(name)
    pauses = [runner.run_once() for _ in range(3)]
    assert (pauses[-1], len(caplog.records)) == (runner.job.every, 1)
    assert beaten() == {name} & {health.VITAL_JOB}

    set_approvals(spoilt, "{}")
    wait(1)
    runner.run_once()

    assert (served(name), beaten()) == ({"spoilt", "sound"}, {name})


def test_each_rest_is_twice_the_last_up_to_a_limit(spoilt, wait, caplog):
    runner, tries = runner_of("votes"), []
    for second in range(100):
        caplog.clear()
        runner.run_once()
        tries += [second] * len(caplog.records)
        wait(1)

    assert tries == [0, 1, 3, 7, 15, 31, 61, 91]


def test_votes_that_are_stuck_show_in_the_metrics_and_leave_the_server_healthy(sound, wait):
    runner_of("votes").run_once()

    (delay,) = (each.samples for each in metrics.collect() if each.name == "vote_delay_seconds")
    assert delay[0][1] >= 59
    assert health.worker_is_alive()


def test_the_worker_is_stalled_when_no_tenants_votes_take_effect(spoilt):
    runner_of("votes").run_once()

    assert not health.worker_is_alive()


def test_a_failing_tenants_items_do_not_fill_the_batch_to_index(sound, wait, monkeypatch):
    monkeypatch.setattr(searching, "BATCH", 2)
    runner = runner_of("search")

    runner.run_once()
    runner.run_once()

    assert served("search") == {"sound"}


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL stores no such text")
def test_text_that_is_not_utf_8_is_no_outage_and_is_not_quoted(tenant, other_tenant, caplog):
    item = build.case(tenant)
    build.case(other_tenant)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {Case._meta.db_table} SET candidate_text = 'penicillin' || x'ff' "
            "WHERE item_id = %s",
            [item.pk],
        )

    runner_of("search").run_once()

    assert served("search") == {"globex"}
    assert [record["tenant"] for record in logged(caplog)] == [tenant.pk]
    assert "penicillin" not in str(logged(caplog))


def full_disk():
    error = sqlite3.OperationalError()
    error.sqlite_errorcode = sqlite3.SQLITE_FULL
    return error


@pytest.mark.parametrize(
    "cause", [full_disk(), psycopg.OperationalError(), psycopg.errors.AdminShutdown()]
)
def test_an_outage_ends_the_round_and_is_blamed_on_no_tenant(cause, caplog):
    tried = []

    def work(tenant_id):
        tried.append(tenant_id)
        raise OperationalError("it is down") from cause

    runner = Runner(Job("votes", lambda tenants: tenants.each([1, 2], work), 0.1))

    assert [runner.run_once(), runner.run_once()] == [AFTER_A_FAILURE] * 2
    assert (tried, beaten()) == ([1, 1], set())
    assert caplog.messages == ["The database is unavailable: it is down"] * 2


def test_isolation_costs_a_decision_no_query():
    counts = []
    for slug, tenants in (("plain", PLAIN), ("isolated", IsolatedRound("votes"))):
        with_work_for_every_job(slug)
        with CaptureQueriesContext(connection) as queries:
            assert voting.commit_due(tenants) == 1
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_tenants_take_turns_in_a_large_sweep(tenant, other_tenant, monkeypatch):
    monkeypatch.setattr(expiry, "BATCH", 1)
    for each in (tenant, tenant, other_tenant):
        build.overdue(build.case(each))

    assert expiry.sweep().total() == 3
    order = LedgerEntry.objects.order_by("pk").values_list("tenant__slug", flat=True)
    assert list(order) == ["acme", "globex", "acme"]


def test_the_sweep_command_goes_on_and_then_names_the_tenant_that_failed(sound):
    with pytest.raises(CommandError, match="Could not finish in spoilt"):
        team.run("sweep_expired")

    assert served("sweep") == {"sound"}
