"""One hostile string in every field, followed to every place where it comes out."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest
from django.core.management import CommandError, call_command

from reviewqueue.domain import routing, searching, voting
from reviewqueue.domain.choosing import Choice
from reviewqueue.models import Action, Decision, Item
from tests.support import build, payloads
from tests.support.api import Api

ONE_LINE = "=1+1\"'></textarea></title><x9 x9=1>{{ 1234|add:4321 }}{% now 'Y' %}%(a)s{0}"
HOSTILE = f"{ONE_LINE}\x1b[2J\x9b2J\u202e\u2028\r\nX9: 1\n=2"
RAW = re.compile("[\x1b\x9b\u202e\u2028]")


class Page(HTMLParser):
    """Its names of tags and attributes, and its text outside the areas that hold it exactly."""

    def __init__(self, html):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += "" if self.lasttag == "textarea" else data


@pytest.fixture
def planted(db):
    """Returns the manager. The tenant has each kind of item, pending and decided."""
    tenant = build.tenant(reason_presets=[ONE_LINE], auditors_read_notes=True)
    tenant.name = ONE_LINE
    tenant.save()
    manager, api = (
        build.member(tenant, "mia", "manager"),
        Api(tenant, "submit", "decide", name=ONE_LINE),
    )
    pair, who = {HOSTILE: HOSTILE}, {"reviewer_id": HOSTILE}
    said = ("hook_id", "policy_decision", "tenant_safe_explanation")
    signal = {"verifier": HOSTILE, "verdict": HOSTILE, "score": 1}
    context = {"prompt": HOSTILE, "original_text": f"{HOSTILE} once", "evidence": pair}
    context["guard"] = {"verifier_signals": [signal]}
    case = payloads.case(
        HOSTILE,
        **dict.fromkeys(("request_id", "source_kind", "reason"), HOSTILE),
        evidence_refs=[HOSTILE, f"https://example.com/{ONE_LINE.replace(' ', '')}"],
        safety_event=dict.fromkeys(said, HOSTILE),
        metadata=pair,
        context=context,
    )
    tool = {"tool": {"name": HOSTILE, "description": HOSTILE}}
    claim = {"provenance": {"kind": HOSTILE}, "criticality": HOSTILE, "claim_ref": HOSTILE}
    about = dict.fromkeys(("agent_id", "subject", "predicate", "bridge", "source"), HOSTILE)
    about["line"] = {"history": [{"value": HOSTILE, "provenance": HOSTILE}]}
    about["request_payload"] = {"incumbent": claim, "challenger": claim}
    decision = who | {"reason": HOSTILE}
    calls = [
        ("/cases", case | {"case_id": HOSTILE}),
        ("/cases", case | {"case_id": "released", "retry_of": HOSTILE}),
        ("/cases", case | {"case_id": "edited"}),
        ("/cases", case | {"candidate_text": json.dumps(pair), "context": tool}),
        ("/cases/released/decisions", decision | {"action": "approve", "metadata": pair}),
        ("/cases/released/release", who | {"release_id": HOSTILE}),
        ("/adjudications", payloads.row(HOSTILE, "Bob", handle_id="decided", **about)),
        ("/adjudications/decided/decisions", decision | {"action": "incumbent", "version": 1}),
        ("/adjudications", payloads.row(pair, {HOSTILE: 1}, handle_id=HOSTILE, **about)),
        ("/bridges", {"name": HOSTILE, "engine": HOSTILE}),
    ]
    assert {api.post(*call).status_code for call in calls} == {200, 201, 204}
    first, edited = (Item.objects.get(kind="case", public_id=name) for name in (HOSTILE, "edited"))
    routing.comment(edited, HOSTILE, by=manager)
    voting.cast(manager, edited.pk, Choice(Action.APPROVE, 1, edit=f"{HOSTILE}!", reason=ONE_LINE))
    voting.cast(manager, first.pk, Choice(Action.REJECT, 1, reason=HOSTILE))
    searching.catch_up()
    return manager


def test_it_is_text_on_every_page(planted, auditor):
    items = list(Item.objects.all())
    pending = "&".join(f"item={item.pk}" for item in items if item.is_pending)
    lists = ["", "?status=all", "review/", "bridges/", "insights/", "audit/", "settings/tokens/"]
    lists += ["settings/policy/", "audit/erase/?id=edited", "?status=all&q=textarea"]
    lists += [f"bulk/?action={action}&{pending}" for action in ("reject", "incumbent")]
    own = [item.get_absolute_url() for item in items]
    admin = ["", "cases/", "adjudications/", "decisions/", "events/"]
    admin += [f"{item.kind}s/{item.pk}/" for item in items]
    admin += [f"decisions/{each.pk}/" for each in Decision.objects.all()]
    visits = {
        planted: [*own, *(f"/t/acme/{path}" for path in lists)],
        auditor: [*own, "/t/acme/?status=all", *(f"/admin/{path}" for path in admin)],
    }
    faults = []
    for who, paths in visits.items():
        client = build.signed_in(who)
        for path in paths:
            response = client.get(path)
            page = Page(response.text)
            checks = {
                "not shown": response.status_code != 200 or "x9" not in page.text,
                "markup": "x9" in page.names,
                "evaluated": "5555" in page.text.split(),
                "unmarked": RAW.search(page.text),
                "header": "x9" in str(response.headers).lower(),
            }
            faults += [(path, fault) for fault, found in checks.items() if found]

    assert faults == []


def test_it_is_text_in_every_download(planted, auditor):
    member, outside = build.signed_in(planted), build.signed_in(auditor)
    paths = [f"/admin/{name}/export/" for name in ("cases", "adjudications", "decisions", "events")]
    paths.append("/t/acme/audit/export/")

    def download(response):
        text = response.getvalue().decode("utf-8-sig")
        assert "x9" in text
        assert not RAW.search(text)
        return text

    for path in paths:
        table = download(outside.get(path, {"format": "csv"}))
        cells = [cell for row in csv.reader(io.StringIO(table, newline="")) for cell in row]
        assert not [cell for cell in cells if re.search("(?m)^=", cell)]
        lines = download(outside.get(path, {"format": "jsonl"})).splitlines()
        assert all(map(json.loads, lines))
    lines = download(member.post("/t/acme/audit/evaluation-set/")).splitlines()
    assert HOSTILE in [json.loads(line)["id"] for line in lines]


def test_it_is_text_in_what_commands_print(planted, capsys):
    call_command("erase_content", "acme", "--request-id", HOSTILE, "--dry-run")
    call_command("export_audit", "acme")
    call_command("export_audit", "acme", "--format", "csv")
    call_command("revoke_token")
    Item.objects.filter(public_id=HOSTILE).update(reason="altered")
    with pytest.raises(CommandError, match="x9") as failure:
        call_command("verify_audit")

    printed = "".join([*capsys.readouterr(), str(failure.value)])

    assert printed.count("x9") > 10
    assert not RAW.search(printed)
