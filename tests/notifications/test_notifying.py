"""Through the real apprise, to a receiver on loopback."""

from datetime import timedelta

import pytest
from django.core import checks
from django.utils import timezone

from reviewqueue.domain import mirroring
from reviewqueue.domain.notifications.notifying import Notifier
from reviewqueue.models import Bridge, Item, Tenant, Watch
from tests.docs import manual
from tests.support import build
from tests.webhooks.receiver import Receiver

ACME = "http://127.0.0.1:8000/t/acme/"
HOUR = timedelta(hours=1)


def url_of(receiver):
    return f"json://127.0.0.1:{receiver.server_port}/hunter2"


@pytest.fixture
def chat(settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as receiver:
        receiver.status = 200
        settings.NOTIFICATION_CHANNELS = [("acme", url_of(receiver))]
        yield receiver


def run():
    Notifier(started=timezone.now() - HOUR).run()


def heard(receiver):
    """The lines that a run sends it, once the last message's minute is over."""
    before = len(receiver.posts)
    Watch.objects.update(resting_until=timezone.now())
    run()
    return [line for post in receiver.posts[before:] for line in post.json["message"].splitlines()]


def aged(item, age):
    Item.objects.filter(pk=item.pk).update(created_at=timezone.now() - age)


def test_a_critical_item_is_told_once_with_a_link_and_no_text(tenant, chat):
    build.case(tenant, priority="high")
    item = build.case(tenant, "penicillin", priority="critical", case_id="penicillin")

    assert heard(chat) == [f"A critical item arrived: {ACME}items/{item.pk}/"]
    assert heard(chat) == []
    assert b"penicillin" not in chat.posts[0].body


def test_what_arrives_within_a_minute_is_batched(tenant, chat):
    for _ in range(4):
        build.case(tenant, priority="critical")
        run()

    assert len(chat.posts) == 1
    assert heard(chat) == [f"3 critical items arrived: {ACME}?priority=critical"]


def test_the_manuals_sample_is_what_is_sent(tenant, chat, settings):
    settings.PUBLIC_URL = "https://review.example.com"
    tenant.bridges.create(name="b", heard_at=timezone.now() - HOUR)
    for _ in range(3):
        build.case(tenant, priority="critical")

    run()

    sample = manual.find("webhooks.md", "critical items arrived").code
    assert "{title}\n{message}\n".format(**chat.posts[0].json) == sample


def test_an_item_that_is_already_decided_calls_nobody(tenant, chat):
    build.case(tenant)
    build.decided(build.case(tenant, priority="critical"))
    assert heard(chat) == []


def test_an_older_line_that_turns_critical_is_told(tenant, chat):
    line = build.conflict(tenant)
    build.case(tenant, priority="critical")
    heard(chat)

    build.conflict(tenant, "Alice", "Carol", priority="critical")

    assert heard(chat) == [f"A critical item arrived: {ACME}items/{line.pk}/"]
    assert heard(chat) == []


def test_items_are_told_once_when_they_pass_their_target(tenant, chat, reviewer):
    Tenant.objects.update(response_targets={"high": 3600})
    for priority, age in (("high", 3), ("high", 2), ("high", 0.5), ("low", 9)):
        aged(build.case(tenant, priority=priority), age * HOUR)

    link = f"{ACME}?priority=high&late=on"
    assert heard(chat) == [f"2 items of high priority are past their target: {link}"]
    assert heard(chat) == []
    assert len(build.signed_in(reviewer).get(link).context["rows"]) == 2


def test_a_line_whose_priority_rises_is_told_if_that_makes_it_late(tenant, chat):
    Tenant.objects.update(response_targets={"high": 3600})
    aged(line := build.conflict(tenant), 3 * HOUR)
    aged(build.case(tenant, priority="high"), 2 * HOUR)
    heard(chat)

    build.conflict(tenant, "Alice", "Carol", priority="high")

    assert heard(chat) == [f"An item of high priority is past its target: {ACME}items/{line.pk}/"]
    assert heard(chat) == []


def test_an_item_that_is_already_late_when_it_is_imported_is_told(tenant, chat):
    Tenant.objects.update(response_targets={"medium": 3600})
    for age in (2, 3):
        aged(build.case(tenant), age * HOUR)
        assert len(heard(chat)) == 1
    assert heard(chat) == []


def test_a_backlog_that_is_no_news_is_not_gone_through_again(tenant, chat):
    for _ in range(2):
        item = build.case(tenant)
        Watch.objects.update(resting_until=timezone.now() - HOUR)
        run()
        assert (Watch.objects.get().marks["item"], chat.posts) == (item.pk, [])


def test_a_shorter_target_tells_only_of_the_newly_late(tenant, chat):
    Tenant.objects.update(response_targets={"medium": 3600})
    aged(build.case(tenant), 2 * HOUR)
    aged(newer := build.case(tenant), HOUR / 2)
    heard(chat)

    Tenant.objects.update(response_targets={"medium": 60})

    said = f"An item of medium priority is past its target: {ACME}items/{newer.pk}/"
    assert heard(chat) == [said]


def test_a_bridge_is_told_each_time_it_goes_quiet_but_not_by_name(tenant, chat, monkeypatch):
    mirroring.heard_from(tenant, "default", "/patients/ana.db", "mempill")
    assert heard(chat) == []

    monkeypatch.setattr(Bridge, "QUIET_AFTER", timedelta())
    assert heard(chat) == [f"A bridge went quiet: {ACME}bridges/"]
    assert heard(chat) == []
    mirroring.heard_from(tenant, "default", "/patients/ana.db", "mempill")
    assert len(heard(chat)) == 1


def test_a_server_that_has_just_started_gives_bridges_time_to_call(tenant, chat):
    tenant.bridges.create(name="b", heard_at=timezone.now() - HOUR)
    Notifier().run()
    assert chat.posts == []


def test_a_channel_hears_only_of_its_tenant_unless_it_names_none(
    tenant, other_tenant, chat, settings
):
    for each in (tenant, other_tenant):
        build.case(each, priority="critical")
    with Receiver() as everything:
        settings.NOTIFICATION_CHANNELS += [("", url_of(everything))]
        run()

    titles = [sorted(post.json["title"] for post in each.posts) for each in (chat, everything)]
    assert titles == [["reviewqueue: acme"], ["reviewqueue: acme", "reviewqueue: globex"]]


def test_news_that_a_channel_did_not_take_is_kept_for_it_alone(tenant, chat, settings, caplog):
    build.case(tenant, priority="critical")
    with Receiver() as working:
        settings.NOTIFICATION_CHANNELS += [("", url_of(working))]
        chat.status = 500
        run()
        chat.status = 200
        assert (len(heard(chat)), len(working.posts)) == (1, 1)

    assert "Entry 1 of REVIEWQUEUE_NOTIFY did not take" in caplog.text
    assert "hunter2" not in caplog.text + str(list(Watch.objects.values()))


def test_a_second_node_does_not_repeat_what_the_first_is_sending(tenant, chat, monkeypatch):
    build.case(tenant, priority="critical")
    sent = []

    def send(channel, title, body):
        sent.append(body)
        run()
        return True

    monkeypatch.setattr("reviewqueue.domain.notifications.channels.Channel.send", send)
    run()
    assert len(sent) == 1


def test_a_url_that_apprise_does_not_know_fails_the_checks_unquoted(chat, settings, caplog):
    settings.NOTIFICATION_CHANNELS += [("", "slak://hunter2")]

    (problem,) = [each.msg for each in checks.run_checks() if each.is_serious()]

    assert problem == "Entry 2 of REVIEWQUEUE_NOTIFY is not a URL that apprise knows."
    assert "hunter2" not in caplog.text
