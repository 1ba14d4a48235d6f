"""The evidence of a tiny run in which nothing went wrong, for the checker's tests to spoil."""

from dataclasses import replace

from tests.soak.journal import PLAIN, QUORUM, Call, Journal
from tests.soak.state import EngineCase, Entry, Item, State, Tampering

HELD, EDITED, OTHER = "hushbankheld1x", "hushbankheld2x", "hushclinicheld3x"
OLD, NEW = "hushclinicvalue4x", "hushclinicvalue5x"
GONE, SUBJECT = "hushbankheld6x", "hushbanksubject7x"


class Story:
    """Two people edit and approve "paid". A token settles "line", and a person "mirrored".

    A manager erases "gone" once it is approved, and the subject of "forgotten".
    """

    def __init__(self):
        self.calls = _calls()
        self.state = _state()
        self.items = self.state.items

    @property
    def journal(self):
        return Journal(self.calls.values())

    def change(self, name, **fields):
        self.calls[name] = replace(self.calls[name], **fields)

    def add(self, like, *, meant=(), **fields):
        call = self.calls[like]
        self.calls["added"] = replace(call, meant=call.meant | dict(meant), **fields)

    def entry(self, item, place, **fields):
        vars(self.items[item].history[place]).update(fields)

    def item(self, name, **fields):
        vars(self.items[name]).update(fields)

    def found(self, **fields):
        vars(self.state).update(fields)


def _calls():
    def bot(act, meant=None, **told):
        return Call("bot", "producer", QUORUM, act, "paid", meant or {}, **told)

    def vote(who, tenant, item, reason, action="approve", act="vote", answer=None, **meant):
        meant |= {"action": action, "reason": reason, "version": 1}
        return Call(who, "reviewer", tenant, act, item, meant, answer=answer or {})

    def erase(meant):
        return Call("eva", "eraser", QUORUM, "erase", meant=meant, ended=20)

    release = {"key": "k2", "release_id": "r1"}
    decision = {"key": "k4", "action": "challenger", "reason": "newer", "value": NEW}
    feed = [{"sequence": 1, "id": "line", "action": "challenger", "reviewer_id": "desk"}]
    feed += [
        {"sequence": 2, "id": "mirrored", "action": "reject", "reviewer_id": "mia"},
        {"sequence": 3, "id": "late", "action": "expire", "reviewer_id": "system"},
    ]
    return {
        "submit": bot("submit", {"key": "k1", "candidate_text": HELD}, status=201),
        "overreach": bot("overreach", status=403),
        "edit": vote("ana", QUORUM, "paid", "fixed", text=EDITED, edit=EDITED),
        "slip": vote("ben", QUORUM, "paid", "oops", "reject"),
        "undo": vote("ben", QUORUM, "paid", "oops", "reject", "undo", {"undone": "Undone"}),
        "approve": vote("ben", QUORUM, "paid", "fine", text=EDITED),
        "poll": bot("poll", answer={"status": "approved"}),
        "release": bot("release", release, answer={"text": EDITED}, private={EDITED}),
        "again": bot("release", release, answer={"text": EDITED}, private={EDITED}),
        "rival": bot("release", {"key": "k3", "release_id": "r2"}, status=409),
        "decide": Call("desk", "decider", PLAIN, "decide", "line", decision),
        "reject": vote("mia", PLAIN, "mirrored", "wrong", "reject"),
        "feed": Call("feed", "follower", PLAIN, "feed", answer={"items": feed}),
        "audit": Call("audrey", "auditor", "", "browse"),
        "stray": Call("nora", "neighbour", PLAIN, "stray", status=404),
        "submit gone": replace(bot("submit", {"candidate_text": GONE}, status=201), item="gone"),
        "see gone": replace(vote("ana", QUORUM, "gone", "good", text=GONE), private={GONE}),
        "approve gone": vote("ben", QUORUM, "gone", "good too", text=GONE),
        "erase": erase({"id": "gone", "items": ["gone"]}),
        "forget": erase({"subject": SUBJECT, "items": ["forgotten"]}),
    }


def _state():
    paid = [
        Entry(1, "edit", "ana", version=2),
        Entry(2, "vote", "ana", reason="fixed", choice="approve"),
        Entry(3, "approve", "ben", reason="fine"),
        Entry(4, "release", "bot", "bot", release_id="r1", hash="head"),
    ]
    gone = [
        Entry(5, "vote", "ana", choice="approve"),
        Entry(6, "approve", "ben"),
        Entry(7, "withdraw", "eva"),
    ]
    forgotten = Entry(9, "withdraw", "eva")
    bank = [*paid, *gone, Entry(8, "erased", "eva"), forgotten, Entry(10, "erased", "eva")]
    line = Entry(1, "challenger", "desk", "desk", reason="newer")
    mirrored, late = Entry(2, "reject", "mia", reason="wrong"), Entry(3, "expire", "system", at=11)
    applied = {"delivery": "applied"}
    items = {
        "paid": Item(QUORUM, "released", paid, text=HELD),
        "line": Item(PLAIN, "affirmed", [line], subject="a", verdicts={"h": "Affirm"}, **applied),
        "mirrored": Item(PLAIN, "rejected", [mirrored], **applied),
        "late": Item(PLAIN, "expired", [late], 10, "", "b", {"i": "Unknown"}, **applied),
        "gone": Item(QUORUM, "withdrawn", gone, erased=8),
        "forgotten": Item(QUORUM, "withdrawn", [forgotten], subject=SUBJECT, erased=10, **applied),
    }
    steps = [("paid", "approved"), ("gone", "approved")]
    steps += [(name, status) for name, item in items.items() for status in ("pending", item.status)]
    return State(
        items,
        {QUORUM: bank, PLAIN: [line, mirrored, late]},
        beliefs={"a": NEW, "b": None, SUBJECT: None},
        written={SUBJECT: {SUBJECT}},
        stored={"tables": {HELD}, "files": {HELD}},
        notifications=[(QUORUM, "A critical item arrived: /t/bank/items/1/")],
        engine_cases={"mirrored": EngineCase("rejected", ["reject"])},
        webhooks=[(f"{n} {s}", {"data": {"id": n, "status": s}}) for n, s in steps],
        public={"server.log": "Answered."},
        checkpoints=[(QUORUM, 4, "head")],
        tampering=Tampering({"UPDATE": True}, detected=True),
    )
