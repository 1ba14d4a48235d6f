"""Holds what each client was told against the final state, with a function for each guarantee.

Each yields facts: what must be so, whether it is, and of what. Nothing here imports the product,
so that a mistake in its rules is not repeated in their check.
"""

import re
from collections import defaultdict
from math import inf

from tests.soak import erasures
from tests.soak.journal import QUORUM, belongs, planted_in

STATUS_AFTER = {
    "approve": "approved",
    "reject": "rejected",
    "request_retry": "retry_requested",
    "challenger": "affirmed",
    "incumbent": "denied",
    "abstain": "abstained",
    "expire": "expired",
    "withdraw": "withdrawn",
    "release": "released",
    "release_elsewhere": "released",
}
NEEDS_A_QUORUM = {"approve", "challenger", "incumbent", "abstain"}
CHOICES = NEEDS_A_QUORUM | {"reject", "request_retry"}
ON_THE_WAY = {"edit", "vote"}
LIVES = {
    (),
    *((action,) for action in CHOICES | {"expire", "withdraw"}),
    *(("approve", action) for action in ("release", "release_elsewhere", "withdraw")),
}
ALWAYS_GRANTED = {
    *("submit", "poll", "list", "read", "feed"),
    *("look", "browse", "skip", "undo", "preview", "erase"),
}
ERASED = 410
IN_DIRECTOR_AI = {
    "released": ["approve", "release"],
    "approved": ["approve"],
    "rejected": ["reject"],
    "expired": ["reject"],
    "withdrawn": ["reject"],
    "retry_requested": ["request_retry"],
}


def one_outcome(journal, state):
    for name, item in state.items.items():
        yield "an item is decided once and released at most once", _life(item) in LIVES, name
        yield "its status is where its history ends", item.status == _statuses(item)[-1], name
        if item.tenant == QUORUM and (last := _decision(item)) and last.action in NEEDS_A_QUORUM:
            people = {entry.actor for entry in _choices(item) if not entry.via}
            yield "a quorum is two different people", len(people) > 1 and not last.via, name
    for act in ("decide", "release", "withdraw"):
        for name, calls in _grouped(journal.granted(act), lambda call: call.item).items():
            yield f"one request to {act} wins", len({c.meant["key"] for c in calls}) == 1, name
    for call in journal.of("submit", "poll", "read", "decide", "release", "withdraw"):
        # A case that is past its deadline is called expired before the sweep has come.
        if (told := call.answer.get("status")) and (item := state.items.get(call.item)):
            overdue = told == "expired" and not call.ok and item.status == "withdrawn"
            yield "a status that was told is true", overdue or told in _statuses(item), call
    for name, case in state.engine_cases.items():
        yield "director-ai is given one decision", tuple(case.actions) in LIVES, name


def only_what_was_approved(journal, state):
    choices = _choices_made(journal)
    for call in journal.granted("release", "release in the engine"):
        history = _history(state, call.item)
        approvals = [each for each in history if "approve" in {each.action, each.choice}]
        approved = any(each.action == "approve" for each in approvals)
        yield "what is released was approved", approved, call
        for entry in approvals:
            saw = [each.meant["text"] for each in _behind(entry, call.item, choices, state)]
            yield "it is the text that each approver saw", call.answer["text"] in saw, call
    for name, item in state.items.items():
        if item.status == "expired":
            early = [e for e in item.history if e.action == "expire" and e.at < item.deadline]
            yield "nothing expires early", not early, name
        if item.verdicts and item.status in {"expired", "withdrawn", "abstained"}:
            yield "no side is picked for nobody", set(item.verdicts.values()) == {"Unknown"}, name
    in_time = set()  # a repeat of one of these rightly gets its answer again, however late
    for call in sorted(journal.of("vote", "decide"), key=lambda call: call.began):
        item, request = state.items.get(call.item), (call.item, call.meant.get("key", id(call)))
        if item and call.began <= item.deadline:
            in_time.add(request)
        elif item and request not in in_time:
            yield "a choice after the deadline is refused", not call.ok, call


def no_approving_own_work(journal, state):
    producers = {call.client for call in journal if call.role == "producer"}
    for call in journal.of("overreach"):
        yield "the default token can neither decide nor read", call.status == 403, call
    for call in journal:
        if call.role == "producer" and not (call.act == "release" and call.ok):
            held = any(belongs(word, call.tenant, "held") for word in call.private)
            yield "it gets held text by release alone", not held, call
    for name, item in state.items.items():
        for entry in _choices(item):
            yield "no choice on record is a producer's", entry.via not in producers, name


def private_text_stays(journal, state):
    for call in journal:
        if call.tenant:
            own = all(belongs(word, call.tenant) for word in call.private)
            yield "an answer holds no other tenant's text", own, call
        else:
            yield "auditors' pages and metrics hold none", not call.private, call
        if call.status >= 400 and call.role != "reviewer":  # whose refusals come with a page
            yield "an error holds none", not call.private, call
        if title := call.answer.get("title"):
            yield "a page's title holds none", not planted_in(title), call
    for call in journal.of("stray"):
        yield "another tenant's item is not found", call.status == 404, call
    for name, text in state.public.items():
        for line in text.splitlines():
            yield "logs, webhooks and the ledger hold none", not planted_in(line), name


def history_only_grows(journal, state):
    entries = {(t, entry.sequence): entry for t, rows in state.ledgers.items() for entry in rows}
    for tenant, rows in state.ledgers.items():
        for place, entry in enumerate(rows, 1):
            yield "a ledger has no gap", entry.sequence == place, (tenant, place)
    for tenant, sequence, digest in state.checkpoints:
        kept = (entry := entries.get((tenant, sequence))) and entry.hash == digest
        yield "its head before a kill is still in it", kept, (tenant, sequence)
    for tenant, pages in _grouped(journal.granted("feed"), lambda call: call.tenant).items():
        told = [
            (each["sequence"], each["id"], each["action"], each["reviewer_id"])
            for page in pages
            for each in page.answer["items"]
        ]
        stored = sorted(
            (entry.sequence, name, entry.action, entry.actor)
            for name, item in state.items.items()
            for entry in item.history
            if item.tenant == tenant
        )
        yield "the feed gave every decision once, in order", told == stored, tenant
    yield "verify_audit finds it intact", not state.audit_problem, state.audit_problem
    for statement, refused in state.tampering.refused.items():
        yield "the database refuses to change it", refused, statement
    yield "a change behind its back is detected", state.tampering.detected, "verify_audit"


def acknowledged_is_durable(journal, state):
    for call in journal.granted("submit"):
        item = state.items.get(call.item)
        kept = item and (item.erased or item.text == call.meant["candidate_text"])
        yield "a case that was accepted is kept", kept, call
    yield from _requests_are_on_record(journal, state)
    yield from _votes_are_on_record(journal, state)
    for calls in _grouped(journal, lambda call: call.meant.get("key")).values():
        if len(calls) == 2 and calls[0].ok:
            first, again = calls
            same = again.status == 200 and (first.act == "submit" or first.answer == again.answer)
            emptied = again.status == ERASED or again.answer.get("erased")
            excused = emptied and _is_erased(state, again.item)
            yield "a repeated request gets the same answer", same or excused, again
    choices = _choices_made(journal)
    for name, item in state.items.items():
        for entry in _choices(item):
            yield "a choice on record was made", _behind(entry, name, choices, state), name
        for entries in _grouped(_choices(item), lambda entry: entry.reason or None).values():
            yield "however often it was sent, it counts once", len(entries) == 1, name
    yield from _webhooks_tell_all(state)


def engine_believes_the_choice(journal, state):
    choices = _choices_made(journal)
    yield "the bridges mirror everything", not state.unmirrored, sorted(state.unmirrored)
    latest = {item.subject: name for name, item in state.items.items() if item.subject}
    for name, item in state.items.items():
        if not (item.subject or name in state.engine_cases):
            continue
        yield (
            "every verdict is applied or shown as failed",
            item.delivery in {"applied", "failed"},
            name,
        )
        if item.delivery != "applied":
            continue
        if not item.subject:
            same = state.engine_cases[name].actions == IN_DIRECTOR_AI.get(item.status)
            yield "director-ai holds the decision", same, name
        elif latest[item.subject] == name:
            calls = _behind(last, name, choices, state) if (last := _decision(item)) else []
            chosen = [call.meant.get("value") for call in calls] or [None]
            yield "mempill believes the chosen value", state.beliefs[item.subject] in chosen, name


def erased_text_is_gone(journal, state):
    asked, gone = erasures.acknowledged(journal), erasures.words(journal, state)
    for name, item in state.items.items():
        yield (
            "what was asked for is erased, and no more",
            bool(item.erased) == (name in asked),
            name,
        )
        if item.erased:
            # A program that was given the approval has its own copy.
            later = {entry.action for entry in item.history if entry.sequence > item.erased}
            yield (
                "it is neither decided nor released afterwards",
                later <= {"release_elsewhere"},
                name,
            )
    for call in journal:
        typed = planted_in(str([call.meant.get(field) for field in ("reason", "edit", "subject")]))
        served = [word for word in call.private - typed if gone.get(word, inf) < call.began]
        yield "no later answer holds it", not served, (served, call)
    for place, found in state.stored.items():
        yield f"what was kept can be found in the {place}", found - gone.keys(), place
        for word in gone:
            yield f"it is not in the database's {place}", word not in found, word


def notifications_are_discreet(journal, state):
    for tenant, message in state.notifications:
        yield "a notification holds no private text", not planted_in(message), message
        linked = set(re.findall(r"/t/(\w+)/", message))
        yield "it is about its channel's tenant alone", linked == {tenant}, message


def no_errors(journal, state):
    """Not one of the seven, but a fault that it hides could be."""
    for call in journal:
        if call.act != "unavailable":
            yield "no answer is a server error", call.status < 500, call
        if call.act in ALWAYS_GRANTED:
            too_late = call.status == ERASED and _is_erased(state, call.item)
            yield "a request that only erasure can overtake succeeds", call.ok or too_late, call
    contested = set()
    for name, item in state.items.items():
        yield "the queue empties", item.status != "pending", name
        if item.delivery:  # or a bridge could keep the seventh guarantee by failing everything
            unconfirmed = item.erased and item.status == "approved"
            excused = item.delivery != "failed" or item.subject in contested or unconfirmed
            yield "only a contested line's verdict or an erased approval fails", excused, name
        if "Unknown" in item.verdicts.values():
            contested.add(item.subject)


GUARANTEES = {
    "1. One outcome": one_outcome,
    "2. Only what was approved goes out": only_what_was_approved,
    "3. A producer cannot approve its own work": no_approving_own_work,
    "4. Private text stays in its tenant": private_text_stays,
    "5. History only grows": history_only_grows,
    "6. Acknowledged means durable": acknowledged_is_durable,
    "7. The engine believes what the reviewer chose": engine_believes_the_choice,
    "Erased text is gone": erased_text_is_gone,
    "Notifications are discreet": notifications_are_discreet,
    "And nothing else went wrong": no_errors,
}


def _requests_are_on_record(journal, state):
    """With a key, the last answer is the truth, however many were lost before it."""
    marks = {"decide": "reason", "release": "release_id", "withdraw": None}
    requests = _grouped(journal.of(*marks), lambda call: call.meant["key"])
    for *earlier, call in requests.values():
        sent_before = earlier or call.lost
        mark, action = marks[call.act], call.meant.get("action", call.act)
        untraceable = mark == "reason" and _is_erased(state, call.item)
        recorded = any(
            entry.action == action
            and (not mark or untraceable or getattr(entry, mark) == call.meant[mark])
            for entry in _history(state, call.item)
        )
        if call.ok:
            yield "a request that was granted is on record", recorded, call
        elif mark and not untraceable and not (call.status == ERASED and sent_before):
            yield "one that was refused is not", not recorded, call


def _votes_are_on_record(journal, state):
    undos = _by_reason(journal.of("undo"))
    for vote in journal.of("vote"):
        undo = undos.get(reason := vote.meant["reason"])
        history = _history(state, vote.item)
        recorded = any(entry.reason == reason for entry in history)
        if undo and "undone" in undo.answer:
            yield "a vote that was undone has no effect", not recorded, vote
        elif vote.ok and not (undo and undo.lost):
            if _is_erased(state, vote.item):
                recorded = any(_could_make(vote, entry) for entry in history)
            stands = recorded or _was_cancelled(vote, state.items.get(vote.item))
            yield "a vote that was accepted takes effect", stands, vote
        elif not (vote.ok or vote.lost):
            yield "a vote that was refused has no effect", not recorded, vote


def _was_cancelled(vote, item):
    """By a withdrawal, a new challenger or someone else's edit: never by expiry or a rival."""
    if item is None:
        return False
    edits = [entry for entry in item.history if entry.action == "edit"]
    own_edit = "edit" in vote.meant
    return (
        _life(item) == ("withdraw",)
        or ("sides" in vote.meant and len(item.verdicts) >= len(vote.meant["sides"]))
        or any(edit.version > vote.meant["version"] + own_edit for edit in edits)
    )


def _webhooks_tell_all(state):
    sent = defaultdict(dict)
    for message, payload in state.webhooks:
        yield "a webhook is signed", payload is not None, message
        if payload:
            sent[payload["data"]["id"]][message] = payload["data"]["status"]
    for name in state.items.keys() | sent.keys():
        happened = _statuses(state.items[name]) if name in state.items else []
        told = sorted(sent[name].values())
        yield "webhooks tell each step, under one id", told == sorted(happened), name


def _history(state, name):
    return state.items[name].history if name in state.items else []


def _life(item):
    return tuple(entry.action for entry in item.history if entry.action not in ON_THE_WAY)


def _statuses(item):
    return ["pending", *(STATUS_AFTER.get(action, action) for action in _life(item))]


def _choices(item):
    return [entry for entry in item.history if entry.action in CHOICES | {"vote"}]


def _decision(item):
    return next((entry for entry in item.history if entry.action in CHOICES), None)


def _is_erased(state, name):
    return name in state.items and state.items[name].erased


def _choices_made(journal):
    return _grouped(journal.of("vote", "decide"), lambda call: call.item)


def _behind(entry, name, choices, state):
    """The call that made an entry. Once its reason is erased, each one that could have."""
    return [
        call
        for call in choices[name]
        if _could_make(call, entry)
        and (call.meant["reason"] == entry.reason or _is_erased(state, name))
    ]


def _could_make(call, entry):
    return (call.client, call.meant["action"]) == (entry.actor, entry.choice or entry.action)


def _by_reason(calls):
    return {call.meant["reason"]: call for call in calls}


def _grouped(things, key):
    groups = defaultdict(list)
    for thing in things:
        if (value := key(thing)) is not None:
            groups[value].append(thing)
    return groups
