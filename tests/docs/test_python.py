"""The manual's Python, against a real server and the real engines."""

import hashlib
import json
import re
from io import StringIO
from types import SimpleNamespace

import mempill
import pytest
from langchain_core.messages import AIMessage

from reviewqueue_client import HumanReviewQueue
from tests.docs import manual
from tests.docs.reviewer import saying_yes
from tests.sdk.test_langchain import ScriptedModel
from tests.support import payloads
from tests.support.site import eventually

FIRST_PROGRAM = manual.code("README.md", "queue.review(")
GATE = manual.code("sdk.md", "with HumanReviewQueue() as queue")
AFTER_A_CRASH = manual.code("sdk.md", "outcome.replayed")
CHAT = manual.code("sdk.md", "review_loop(")
CONSTRUCTOR = manual.code("director-ai.md", "+from reviewqueue_client")
GRAPH = manual.code("langgraph.md", "create_agent(")
RESTARTED_GRAPH = manual.code("langgraph.md", "get_state(")
ORACLE = manual.code("mempill.md", "open_oracle_for_agent(")
BRIDGE = manual.code("mempill.md", "with MempillBridge(")
HASH = manual.code("auditing.md", "hashlib.sha256(")
CHECKPOINT = manual.code("auditing.md", "sequence", language="json")


def run(code, **names):
    """`names` are those that the text around the block leaves to the reader."""
    exec(code, names)
    return names


@pytest.fixture
def tenant(site, monkeypatch, tmp_path):
    tenant = site.tenant()
    monkeypatch.setenv("REVIEWQUEUE_URL", site.url)
    monkeypatch.setenv("REVIEWQUEUE_TOKEN", tenant.token())
    monkeypatch.chdir(tmp_path)
    return tenant


def test_the_readmes_program_prints_what_was_approved(tenant, capsys):
    with saying_yes(tenant):
        run(FIRST_PROGRAM)["queue"].close()

    assert capsys.readouterr().out == "Refunds are possible for 30 days.\n"


def test_the_gate_sends_what_was_approved(tenant):
    sent = []
    with saying_yes(tenant):
        run(GATE, question="Until when?", answer=payloads.TEXT, send=sent.append)

    assert sent == [payloads.TEXT]


def test_a_program_that_runs_again_sends_once(tenant):
    sent = []
    given = {"order": SimpleNamespace(id=7), "answer": payloads.TEXT, "refs": ["kb://refunds"]}
    with saying_yes(tenant), HumanReviewQueue() as queue:
        for _ in range(2):
            run(AFTER_A_CRASH, queue=queue, send=sent.append, already_sent=lambda _: sent, **given)

    assert sent == [payloads.TEXT]


def test_a_chat_agent_shows_its_banner_and_reviews(tenant, capsys, monkeypatch):
    api = tenant.api()
    for subject in ("acme", "globex"):
        api.post("/adjudications", json=payloads.row(agent_id="assistant", subject=subject))
    monkeypatch.setattr("sys.stdin", StringIO("/review\nc\ni\n"))

    run(CHAT, reviewer_token=tenant.token("read", "decide", name="chat"))

    assert capsys.readouterr().out.startswith(re.search(r"^# (.*)", CHAT, re.MULTILINE)[1])
    assert {row["verdict"] for row in api.get("/adjudications").json()["items"]} == {
        "Affirm",
        "Deny",
    }


@pytest.mark.parametrize("side", ["-", "+"], ids=["before", "after"])
def test_either_constructor_makes_a_queue_that_works(tenant, side):
    program = "\n".join(line[1:] for line in CONSTRUCTOR.splitlines() if line.startswith(side))
    queue = run(program, url=tenant.site.url, token=tenant.token())["queue"]

    case = queue.enqueue_case(**payloads.case())

    assert [each.case_id for each in queue.list_cases(status="pending")] == [case.case_id]
    queue.close()


def test_a_graph_pays_once_approved_and_takes_up_a_paused_run(tenant):
    paid = []

    def pay(euros: int):
        """Pay a customer."""
        paid.append(euros)

    def paying(euros):
        call = {"id": f"call-{euros}", "name": "pay", "args": {"euros": euros}}
        return [AIMessage("", tool_calls=[call]), "Done."]

    model = ScriptedModel(messages=iter([*paying(120), *paying(80)]))
    with saying_yes(tenant):
        names = run(GRAPH, model=model, pay=pay, question="Refund Ada.")
        names["agent"].invoke({"messages": ["And Bo."]}, names["config"])
        assert paid == [120]
        run(RESTARTED_GRAPH, **names)["queue"].close()

    assert paid == [120, 80]


def test_an_agent_with_a_bridge_believes_what_the_reviewer_chose(tenant):
    engine = run(ORACLE)["engine"]

    def run_agent():
        for name in ("Alice", "Bob"):
            mempill.remember(engine, "assistant", "acme", "ceo", name)
        eventually(lambda: not engine.list_pending_adjudications())

    with saying_yes(tenant):
        run(BRIDGE, run_agent=run_agent)

    assert mempill.recall(engine, "assistant", "acme", "ceo").value == "Bob"


def test_the_hash_format_gives_the_sample_exports_hash_and_checkpoint():
    export = manual.find("auditing.md", '"opening"').code
    first, entry, last = map(json.loads, export.splitlines())
    table = manual.text("auditing.md").partition("| 3 | ")[2].partition("\n\n")[0]
    cells = [row.split("|")[-3] for row in f"| 3 | {table}".splitlines()]
    fields = re.findall(r"`(\w+)`", "".join(cells))
    values = [first["opening"]["hash"], first["opening"]["tenant"], *map(entry.get, fields)]

    names = run(HASH, json=json, hashlib=hashlib, values=values)

    assert (len(values), names["digest"]) == (19, entry["hash"])
    assert json.loads(CHECKPOINT) == last["closing"]
