"""The same calls against director-ai's own class and ours, and each place where they part."""

import inspect
import sqlite3
from contextlib import closing
from uuid import uuid4

import director_ai
import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    initialize,
    multiple,
    rule,
    run_state_machine_as_test,
)

from reviewqueue_client import HumanReviewQueue
from tests.sdk.samples import CASE, TEXT, proposal, safety_event
from tests.support.effort import effort

SCOPES = ("submit", "read", "decide")


def mostly(good, *odd):
    return st.integers(0, 7).flatmap(lambda roll: st.sampled_from(odd) if roll == 7 else good)


words = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
names = mostly(st.sampled_from(["ann", " r ", "Zoë/2"]), "", " ", None)
texts = mostly(words.map(lambda word: f"{word}<held text>"), "", " \n", None)
refs = mostly(st.lists(words | st.integers() | st.none(), min_size=1, max_size=3), [], [" "], None)
metadata = st.none() | st.dictionaries(
    st.sampled_from(["z", "a", "é ", 5]), words | st.floats() | st.lists(st.booleans()), max_size=3
)
events = st.sampled_from([None, {}, safety_event(), {"score": 70.0, "ids": [2**60, None]}])
id_shapes = mostly(st.sampled_from([None, "c-{}", "a/b ?#é\n{}", "../{}", " {} "]), "", " ")
actions = mostly(st.sampled_from(["approve", "reject", "request_retry"]), "release", "APPROVE")
statuses = mostly(
    st.sampled_from([None, "pending", "approved", "rejected", "retry_requested", "released"]),
    "x",
    "",
)
tenants = st.integers(0, 1)


class Side:
    """One queue, whose results are made comparable by numbering the ids that it generated."""

    def __init__(self, queue):
        self.queue = queue
        self.ids = []

    def call(self, method, case, **arguments):
        positional = [self.ids[case]] if isinstance(case, int) else [] if case is None else [case]
        try:
            result = getattr(self.queue, method)(*positional, **arguments)
        except Exception as error:
            builtin = next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")
            return "raised", builtin, str(error)
        if method.startswith("enqueue"):
            self.ids.append(result.case_id)
        return "returned", self.plain(result)

    def plain(self, value):
        if isinstance(value, list):
            return [self.plain(each) for each in value]
        if hasattr(value, "status"):
            attributes = value.evidence_refs, value.metadata, value.candidate_text
            return attributes, self.plain(value.to_dict(include_candidate=True))
        if hasattr(value, "to_dict"):
            return self.plain(value.to_dict())
        if not isinstance(value, dict):
            return value
        fields = {**value, "case_id": self.ids.index(value["case_id"])}
        for name in fields.keys() & {"created_at", "updated_at", "timestamp", "decision_id"}:
            fields[name] = type(fields[name])
        return fields


class BothQueues(RuleBasedStateMachine):
    cases = Bundle("cases")

    def __init__(self, site, outcomes):
        super().__init__()
        own = [site.tenant(), site.tenant()]
        self.tenant_ids = [tenant.id for tenant in own]
        self.real = Side(director_ai.HumanReviewQueue())
        self.ours = Side(HumanReviewQueue(site.url, site.token(own, *SCOPES)))
        self.outcomes = outcomes

    def both(self, method, case=None, **arguments):
        expected = self.real.call(method, case, **arguments)
        assert self.ours.call(method, case, **arguments) == expected
        self.outcomes.add((method, expected[0]))
        return expected[0] == "returned"

    def enqueued(self, method, first, tenant, **arguments):
        stored = self.both(method, first, tenant_id=self.tenant_ids[tenant], **arguments)
        return len(self.real.ids) - 1 if stored else multiple()

    @initialize(target=cases, unknown=st.sampled_from(["nope", "batch", "-", "", "a/b"]))
    def start(self, unknown):
        return multiple(*(self.enqueued("enqueue_case", None, 0, **CASE) for _ in "abc"), unknown)

    @rule(
        target=cases,
        tenant=tenants,
        shape=id_shapes,
        candidate_text=texts,
        evidence_refs=refs,
        request_id=words | st.integers(0, 9).map(str),
        source_kind=mostly(st.sampled_from(["halt", "banana"]), "", " "),
        reason=words,
        safety_event=events,
        metadata=metadata,
    )
    def enqueue_case(self, tenant, shape, **arguments):
        case_id = shape and shape.format(uuid4().hex)
        return self.enqueued("enqueue_case", None, tenant, case_id=case_id, **arguments)

    @rule(
        target=cases,
        tenant=tenants,
        decision=st.sampled_from(["allow", "halt"]),
        reason=words,
        metadata=metadata,
    )
    def enqueue_correction_proposal(self, tenant, decision, **arguments):
        return self.enqueued("enqueue_correction_proposal", proposal(decision), tenant, **arguments)

    @rule(case=cases, reviewer_id=names, action=actions, reason=words, metadata=metadata)
    def decide(self, case, **arguments):
        self.both("decide", case, **arguments)
        self.read(case)

    @rule(case=cases, reviewer_id=names, release_id=names, approve_first=st.booleans())
    def release(self, case, approve_first, **arguments):
        if approve_first:
            self.both("decide", case, reviewer_id="ann", action="approve")
        self.both("release", case, **arguments)
        self.read(case)

    @rule(case=cases)
    def read(self, case):
        for method in "get_case", "retry_payload", "decisions":
            self.both(method, case)

    @rule(status=statuses, tenant=st.none() | tenants, limit=st.integers(-1, 3))
    def list_cases(self, tenant, **arguments):
        tenant_id = None if tenant is None else self.tenant_ids[tenant]
        self.both("list_cases", tenant_id=tenant_id, **arguments)

    def teardown(self):
        self.both("list_cases")
        self.both("close")
        self.both("close")
        self.both("enqueue_case", **CASE)
        self.both("list_cases")
        self.both("decide", "nope", reviewer_id="ann", action="approve")
        self.read("nope")


def test_any_sequence_of_calls_gives_director_ais_results_and_errors(site):
    outcomes = set()
    run_state_machine_as_test(
        seed(3)(lambda: BothQueues(site, outcomes)),
        settings=settings(
            max_examples=effort(quick=6, full=25),
            stateful_step_count=25,
            deadline=None,
            database=None,
        ),
    )
    for method in "enqueue_case", "decide", "release", "retry_payload", "get_case", "list_cases":
        assert {(method, "returned"), (method, "raised")} <= outcomes


def test_every_argument_keeps_its_name_kind_and_default():
    def arguments(method):
        parameters = inspect.signature(method).parameters.values()
        return {(each.name, each.kind, each.default) for each in parameters}

    methods = inspect.getmembers(director_ai.HumanReviewQueue, inspect.isfunction)
    public = {name: method for name, method in methods if not name.startswith("_")}
    assert len(public) == 9
    for name, method in public.items():
        assert arguments(method) <= arguments(getattr(HumanReviewQueue, name))


@pytest.fixture
def real():
    with closing(director_ai.HumanReviewQueue()) as queue:
        yield queue


@pytest.fixture
def ours(site, tenant):
    with HumanReviewQueue(site.url, tenant.token(*SCOPES)) as queue:
        yield queue


def test_unlike_director_ai_a_repeated_id_is_harmless_unless_the_content_differs(real, ours):
    real.enqueue_case(**CASE, case_id="c")
    with pytest.raises(sqlite3.IntegrityError):
        real.enqueue_case(**CASE, case_id="c")
    assert ours.enqueue_case(**CASE, case_id="c") == ours.enqueue_case(**CASE, case_id="c")
    with pytest.raises(ValueError, match="other content"):
        ours.enqueue_case(**CASE, case_id="c", reason="another")


def test_unlike_director_ai_a_bare_string_is_one_evidence_ref(real, ours):
    fields = {"candidate_text": TEXT, "evidence_refs": "kb"}
    assert real.enqueue_case(**fields).evidence_refs == ("k", "b")
    assert ours.enqueue_case(**fields).evidence_refs == ("kb",)


def test_unlike_director_ai_metadata_cannot_reroute_a_retry(real, ours):
    for queue in real, ours:
        queue.enqueue_case(**CASE, case_id="c")
        queue.decide("c", reviewer_id="ann", action="request_retry", metadata={"case_id": "other"})
    assert [queue.retry_payload("c")["case_id"] for queue in (real, ours)] == ["other", "c"]


def test_unlike_director_ai_a_blank_tenant_is_the_tokens_own(real, ours, tenant):
    assert [queue.enqueue_case(**CASE).tenant_id for queue in (real, ours)] == ["", tenant.id]
    assert len(real.list_cases(tenant_id="")) == len(ours.list_cases(tenant_id="")) == 1


def test_unlike_director_ai_an_unknown_tenant_is_refused(real, ours):
    assert real.list_cases(tenant_id="nobody") == []
    with pytest.raises(ValueError, match="tenant_id"):
        ours.list_cases(tenant_id="nobody")


def test_unlike_director_ai_a_retry_reason_cannot_carry_the_text_out(real, ours):
    retry = {"reviewer_id": "ann", "action": "request_retry", "reason": f"Not {TEXT}"}
    for queue in real, ours:
        queue.enqueue_case(**CASE, case_id="c")
    real.decide("c", **retry)
    with pytest.raises(ValueError, match="reason"):
        ours.decide("c", **retry)
