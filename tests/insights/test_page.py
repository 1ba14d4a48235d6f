import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewqueue.domain.insights import counting, reporting, rolling
from reviewqueue.models import Tenant
from reviewqueue.web.insights import charts, figures
from tests.support import build
from tests.support.team import vote

URL = "/t/acme/insights/"


def work(slug):
    """Something for every figure."""
    policy = {"approvals": {"high": 2}, "response_targets": {"high": 3600}}
    Tenant.objects.filter(slug=slug).update(reason_presets=["<i>Wrong</i>"], **policy)
    tenant = Tenant.objects.get(slug=slug)
    first, second = (build.member(tenant, name) for name in ("cy", "di"))
    vote(second, vote(first, build.case(tenant, priority="high")))
    vote(first, build.case(tenant), "reject", reason="<i>Wrong</i>")
    build.decided(build.conflict(tenant, producer="memory"), "abstain")
    build.case(tenant)


@pytest.fixture
def page(tenant, viewer, clock):
    work("acme")
    rolling.catch_up()
    return build.signed_in(viewer).get(URL)


def test_the_tables_hold_the_numbers(page):
    tables = {figure.title: figure.rows for figure in page.context["figures"]}

    assert tables["Backlog"][-1][1:] == ["1"]
    assert tables["Age of the backlog"][0] == ["Under 1 hour", "1"]
    assert tables["Arrivals and decisions"][-1][1:] == ["4", "3", "0"]
    assert tables["Time to decision"][0] == ["High", "1", "under 1 s", "under 1 s", "1 h", "100%"]
    assert tables["Outcomes by source"] == [
        ["default (cases)", "2", "1", "1", "0", "0"],
        ["memory (adjudications)", "1", "0", "0", "1", "0"],
    ]
    assert tables["Outcomes by reason"] == [["<i>Wrong</i>", "1", "0", "1", "0", "0"]]
    assert [row[:2] for row in tables["Reviewers"]] == [
        ["cy", "2"],
        ["di", "1"],
        ["default (token)", "1"],
    ]
    assert tables["Agreement"] == [["High", "1", "0", "100%"]]


def test_every_chart_is_svg_with_a_table_and_no_inline_style(page):
    sections = re.findall(r"<section class=\"card figure.*?</section>", page.text, re.DOTALL)

    assert [("<rect" in each, "<table" in each) for each in sections] == [(True, True)] * 8
    assert ("style=" in page.text, "<i>Wrong" in page.text) == (False, False)


@pytest.mark.parametrize("span", reporting.RANGES)
def test_a_new_tenant_sees_nothing_of_anothers_work(viewer, other_tenant, span):
    work("globex")
    rolling.catch_up()

    response = build.signed_in(viewer).get(URL, {"range": span})

    assert response.text.count('class="nothing"') == 8


def test_only_members_see_it_and_only_known_ranges(viewer, auditor, outsider):
    assert [build.signed_in(who).get(URL).status_code for who in (auditor, outsider)] == [403, 404]
    assert build.signed_in(viewer).get(URL, {"range": "ever"}).status_code == 400


def test_it_reads_only_the_head_of_the_ledger(page):
    with CaptureQueriesContext(connection) as made:
        page.client.get(URL)

    (read,) = [each["sql"] for each in made if "ledgerentry" in each["sql"]]
    assert read.endswith("LIMIT 1")


def test_it_says_so_while_a_long_history_is_being_counted(viewer, monkeypatch):
    work("acme")
    monkeypatch.setattr(counting, "BATCH", 2)
    assert "still being counted" in build.signed_in(viewer).get(URL).text


def test_columns_are_in_proportion_under_a_round_top():
    chart = charts.columns(["a", "b", "c"], {"strong": ("Waiting", [1500, 0, 3000])})

    assert [(box.y, box.height) for box in chart.boxes] == [(62.5, 37.5), (25, 75)]
    assert [level.text for level in chart.levels] == ["0", "2k", "4k"]


def test_durations_are_short():
    written = [figures.duration(seconds) for seconds in (0.2, 12.4, 90, 3600, 100_000, 300_000)]
    assert written == ["under 1 s", "12 s", "1.5 min", "1 h", "28 h", "3.5 days"]
