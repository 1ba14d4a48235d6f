from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from reviewqueue.domain import health, metrics
from reviewqueue.models import Bridge, Heartbeat, Item, Message, Vote, Webhook
from tests.support import build, team

pytestmark = pytest.mark.django_db


def ago(**length):
    return timezone.now() - timedelta(**length)


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = "sesame"
    return lambda token="sesame": client.get("/metrics", HTTP_AUTHORIZATION=f"Bearer {token}")


def figures(response):
    """By name and then the labels' values, in the order of the labels' names."""
    samples = (s for each in text_string_to_metric_families(response.text) for s in each.samples)
    return {
        (s.name.removeprefix("reviewqueue_"), *map(s.labels.get, sorted(s.labels))): s.value
        for s in samples
    }


def test_health_is_good_while_the_worker_beats(client):
    health.beat(health.VITAL_JOB)

    answer = client.get("/healthz")

    assert (answer.status_code, answer.json()) == (200, {"database": "ok", "worker": "ok"})


def test_health_is_bad_once_votes_stop_taking_effect(client):
    health.beat(health.VITAL_JOB)
    Heartbeat.objects.update(at=ago(seconds=61))
    health.beat("sweep")

    answer = client.get("/healthz")

    assert (answer.status_code, answer.json()) == (503, {"database": "ok", "worker": "stalled"})


def test_there_are_no_metrics_until_a_token_is_set(client):
    assert client.get("/metrics", HTTP_AUTHORIZATION="Bearer ").status_code == 404


def test_metrics_open_to_no_other_token(scrape, tenant):
    tokens = ["", "sesam", "sésame", build.token([tenant], "read")]

    assert [scrape(token).status_code for token in tokens] == [401] * 4


def test_metrics_show_each_tenants_queue_and_the_worker(scrape, tenant, other_tenant):
    build.case(tenant, priority="critical")
    build.decided(build.conflict(tenant), "abstain")
    Bridge.objects.create(tenant=tenant, producer="p", name="b", heard_at=ago(hours=1))
    slow = build.tenant("slow", undo=5)
    team.vote(build.member(slow, "ana"), build.case(slow))
    Item.objects.update(created_at=ago(hours=1), updated_at=ago(hours=2))
    Vote.objects.update(effective_at=ago(hours=3))
    health.beat("sweep")
    webhook = Webhook.objects.create(tenant=tenant, url="https://hooks.example/")
    Message.objects.create(webhook=webhook)

    found = figures(scrape())

    assert {key: value for key, value in found.items() if value} == pytest.approx(
        {
            ("pending_items", "critical", "acme"): 1,
            ("pending_items", "medium", "slow"): 1,
            ("oldest_pending_seconds", "case", "acme"): 3600,
            ("oldest_pending_seconds", "case", "slow"): 3600,
            ("undelivered_verdicts", "waiting", "acme"): 1,
            ("unsent_webhook_messages", "acme", str(webhook.pk)): 1,
            ("quiet_bridges", "acme"): 1,
            ("ledger_entries_total", "acme"): tenant.ledger.count(),
            ("job_last_success_timestamp_seconds", "sweep"): timezone.now().timestamp(),
            ("vote_delay_seconds",): 3 * 3600,
            ("search_delay_seconds",): 2 * 3600,
        },
        rel=0.02,
    )
    assert found["pending_items", "critical", "globex"] == 0


def test_metrics_hold_nothing_that_a_producer_or_a_person_wrote(scrape, tenant):
    word = "penicillin"
    build.case(tenant, word, case_id=word, producer=word, source_kind=word, reason=word)
    build.decided(build.conflict(tenant, word, subject=word), "abstain", reason=word)
    Bridge.objects.create(tenant=tenant, producer=word, name=word, heard_at=ago(hours=1))

    text = scrape().text

    assert 'tenant="acme"' in text
    assert word not in text


def test_counting_stops_at_the_cap(scrape, tenant, monkeypatch):
    monkeypatch.setattr(metrics, "COUNT_UP_TO", 2)
    for _ in range(3):
        build.case(tenant)

    assert figures(scrape())["pending_items", "medium", "acme"] == 2


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's plans")
def test_no_metric_scans_or_sorts_a_table_that_grows(scrape, tenant):
    with CaptureQueriesContext(connection) as queries:
        scrape()

    with connection.cursor() as cursor:
        plans = [cursor.execute(f"EXPLAIN QUERY PLAN {q['sql']}").fetchall() for q in queries]
    steps = {step[-1] for plan in plans for step in plan}
    small = (
        "SCAN reviewqueue_tenant",
        "reviewqueue_webhook",
        "_heartbeat",
        "capped",
        "item_unindexed",
    )
    costly = {step for step in steps if step.startswith(("SCAN", "USE TEMP"))}
    assert {step for step in costly if not any(name in step for name in small)} == set()
    for index in ("item_queue", "item_by_arrival", "item_outbox", "item_undelivered", "vote_due"):
        assert any(index in step for step in steps), index
