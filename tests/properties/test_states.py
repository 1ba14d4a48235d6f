"""The domain against a small model that is written from the manual, not from `transitions`."""

from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reviewqueue.domain import deciding, expiry, releasing, voting
from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import erasing, verifying
from reviewqueue.domain.choosing import Choice
from reviewqueue.domain.refusals import Refusal
from reviewqueue.models import Action, Decision, Item
from tests.properties import examples
from tests.support import build

OF_A_CASE = {"approve": "approved", "reject": "rejected", "request_retry": "retry_requested"}
OF_A_LINE = {"challenger": "affirmed", "incumbent": "denied", "abstain": "abstained"}
ONE_IS_ENOUGH = {"reject", "request_retry"}
OUTCOMES = OF_A_CASE | OF_A_LINE | {"release": "released", "expire": "expired"}
OUTCOMES |= {"withdraw": "withdrawn"}

people = st.sampled_from(["ana", "ben"])
picks = st.integers(0, 5)
A_VOTE = {"which": picks, "who": people, "pick": picks}
A_VOTE |= {"edits": st.booleans(), "at_once": st.booleans()}


@dataclass
class Expected:
    item: Item
    text: str = ""  # of a case
    subject: str = ""  # of a line
    rows: list = field(default_factory=list)
    status: str = "pending"
    history: list = field(default_factory=list)
    winner: int | None = None
    undoable: tuple | None = None  # who, action, winner, edit and how many must agree
    counted: dict = field(default_factory=dict)
    disputed: bool = False
    late: bool = False
    erased: bool = False

    @property
    def is_open(self):
        return self.status == "pending" and not self.undoable and not self.late

    @property
    def verdicts(self):
        if self.status in {"affirmed", "denied"}:
            return ["Affirm" if row == self.winner else "Deny" for row in self.rows]
        return ["" if self.status == "pending" else "Unknown" for _ in self.rows]

    def choose(self, pick):
        action = list(OF_A_LINE if self.rows else OF_A_CASE)[pick % 3]
        return action, self.rows[pick % len(self.rows)] if action == "challenger" else None

    def settle(self, action, winner=None):
        self.status, self.winner = OUTCOMES[action], winner
        self.history.append(action)
        self.forget_votes()

    def forget_votes(self):
        self.undoable, self.counted, self.disputed = None, {}, False


def attempt(allowed, function, *args, **kwargs):
    """The call's result where the model allows it. Otherwise it must be refused."""
    if allowed:
        return function(*args, **kwargs)
    with pytest.raises(Refusal):
        function(*args, **kwargs)
    return None


class Queue(RuleBasedStateMachine):
    tenant = None

    @initialize(approvals=st.sampled_from([1, 2]), first=st.fixed_dictionaries(A_VOTE))
    def start(self, approvals, first):
        self.tenant = build.tenant(build.unique("t"), undo=3600, approvals={"medium": approvals})
        self.members = {name: build.member(self.tenant, name, "manager") for name in ("ana", "ben")}
        self.approvals, self.all, self.cast = approvals, [], []
        self.challenge("ceo")
        self.submit()
        self.vote(**first)  # every run has one, whichever rules hypothesis leaves out

    def recent(self, pick):
        """Mostly the same few, or no item would get far."""
        return self.all[-1 - pick % min(len(self.all), 3)]

    def needed(self, it, action):
        return 1 if it.disputed or action in ONE_IS_ENOUGH else self.approvals

    @rule()
    def submit(self):
        text = f"Text {len(self.all)}"
        self.all.append(Expected(build.case(self.tenant, text), text))

    @rule(subject=st.sampled_from(["ceo", "cfo"]))
    def challenge(self, subject):
        item = build.conflict(self.tenant, "Alice", build.unique("Bob"), subject=subject)
        it = next((e for e in self.all if (e.subject, e.status) == (subject, "pending")), None)
        if it is None:
            self.all.append(it := Expected(item, subject=subject))
        assert item == it.item
        it.rows.append(item.adjudications.latest("pk").pk)
        it.late = False  # the new row has no deadline, and the line waits for its latest
        it.forget_votes()

    @rule(**A_VOTE)
    def vote(self, which, who, pick, edits, at_once):
        it = self.recent(which)
        action, winner = it.choose(pick)
        edit = f"{it.text}, edited" if edits and action == "approve" else ""
        needed = self.needed(it, action)
        allowed = it.is_open and not (needed > 1 and who in it.counted)
        choice = Choice(Action(action), build.fresh(it.item).version, winner, edit, "Because")
        if attempt(allowed, voting.cast, self.members[who], it.item.pk, choice):
            it.undoable = (who, action, winner, edit, needed)
            self.cast.append(it)
            if at_once:
                self.commit()

    @rule(which=picks, who=people)
    def vote_on_an_old_version(self, which, who):
        it = self.recent(which)
        action, winner = it.choose(0)
        choice = Choice(Action(action), build.fresh(it.item).version - 1, winner)
        attempt(False, voting.cast, self.members[who], it.item.pk, choice)

    @rule(who=people)
    def undo(self, who):
        latest = [it for it in self.cast if it.undoable and it.undoable[0] == who][-1:]
        assert [vote.item for vote in voting.undo(self.members[who])] == [it.item for it in latest]
        for it in latest:
            it.undoable = None

    @precondition(lambda self: any(it.undoable for it in self.all))
    @rule()
    def commit(self):
        self.tenant.votes.update(effective_at=timezone.now() - timedelta(seconds=1))
        due = [it for it in self.all if it.undoable]
        assert voting.commit_due() == len(due)
        for it in due:
            (who, action, winner, edit, needed), it.undoable = it.undoable, None
            if edit:
                it.text, needed = edit, self.approvals
                it.forget_votes()
            others = [choice for name, choice in it.counted.items() if name != who]
            if needed == 1 or others == [(action, winner)]:
                it.settle(action, winner)
            else:
                it.counted[who], it.disputed = (action, winner), bool(others)

    @rule(which=picks, pick=picks)
    def decide_with_a_token(self, which, pick):
        it = self.recent(which)
        action, winner = it.choose(pick)
        allowed = it.is_open and not it.disputed and self.needed(it, action) == 1
        choice = Choice(Action(action), None, winner)
        if attempt(allowed, deciding.decide, it.item, choice, by=build.PROGRAM):
            it.settle(action, winner)

    @rule()
    def release_every_case(self):
        for it in (each for each in self.all if each.text):
            allowed = it.status == "approved"
            if out := attempt(
                allowed, releasing.release, it.item, by=build.PROGRAM, release_id="r"
            ):
                assert out.text == it.text
                it.settle("release")

    @rule(which=picks)
    def withdraw(self, which):
        it = self.recent(which)
        if attempt(it.status in {"pending", "approved"}, deciding.withdraw, it.item, by=OPERATOR):
            it.settle("withdraw")

    @rule(which=picks)
    def pass_the_deadline(self, which):
        it = self.recent(which)
        build.overdue(it.item)
        it.late = True

    @rule()
    def sweep(self):
        due = [it for it in self.all if it.status == "pending" and it.late and not it.undoable]
        assert expiry.sweep(self.tenant).total() == len(due)
        for it in due:
            it.settle("expire")

    @rule(which=picks)
    def erase(self, which):
        it = self.recent(which)
        criteria = erasing.Criteria(id=it.item.public_id)
        assert erasing.erase(self.tenant, criteria, by=OPERATOR, newest=it.item.pk) == 1 - it.erased
        it.erased = True
        if it.status in {"pending", "approved"}:
            it.settle("withdraw")

    @invariant()
    def items_are_as_expected(self):
        found = self.tenant.items.order_by("pk").values_list("status", "held", "erased_at")
        assert [(status, held, bool(erased)) for status, held, erased in found] == [
            (it.status, bool(it.undoable), it.erased) for it in self.all
        ]

    @invariant()
    def what_is_held_or_late_cannot_be_decided(self):
        for it in self.all:
            if it.status == "pending" and not it.is_open:
                action, winner = it.choose(1)
                choice = Choice(Action(action), None, winner)
                attempt(False, voting.cast, self.members["ben"], it.item.pk, choice)

    def teardown(self):
        if self.tenant is None:
            return
        for it in self.all:
            decisions = Decision.objects.filter(item=it.item, action__in=OUTCOMES)
            rows = it.item.adjudications.order_by("pk")
            assert [each.action for each in decisions.order_by("sequence")] == it.history
            assert [row.verdict for row in rows] == it.verdicts
        assert verifying.verify(self.tenant, [], by=OPERATOR).problem == ""


def test_the_domain_agrees_with_the_model_and_the_chain_verifies(db):
    run_state_machine_as_test(Queue, settings=examples(12, stateful_step_count=30))
