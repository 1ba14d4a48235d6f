"""How much happened, and what the checker made of it. A run that did too little fails."""

from collections import Counter, defaultdict

from tests.soak.checker import GUARANTEES
from tests.soak.journal import QUORUM

EXAMPLES = 3
WORK = {
    "cases submitted": lambda c: c.act == "submit" and c.status == 201,
    "votes": lambda c: c.act == "vote" and c.ok,
    "votes with an edit": lambda c: c.act == "vote" and c.ok and "edit" in c.meant,
    "votes on a conflict": lambda c: c.act == "vote" and c.ok and "sides" in c.meant,
    "votes that came second": lambda c: c.act == "vote" and c.status == 409,
    "tries to undo": lambda c: c.act == "undo",
    "skips": lambda c: c.act == "skip",
    "decisions by a token": lambda c: c.act == "decide" and c.ok,
    "decisions that came second": lambda c: c.act == "decide" and c.status == 409,
    "releases": lambda c: c.act == "release" and c.ok,
    "releases after a quorum": lambda c: c.act == "release" and c.ok and c.tenant == QUORUM,
    "releases that came second": lambda c: (
        c.act == "release" and c.answer.get("status") == "released"
    ),
    "releases by director-ai": lambda c: c.act == "release in the engine",
    "withdrawals": lambda c: c.act == "withdraw" and c.ok,
    "expiries seen": lambda c: c.act == "poll" and c.answer.get("status") == "expired",
    "erasures of a case": lambda c: c.act == "erase" and c.ok and "id" in c.meant,
    "erasures of a subject": lambda c: c.act == "erase" and c.ok and "subject" in c.meant,
    "releases that came after an erasure": lambda c: c.act == "release" and c.status == 410,
    "changes sent again for want of an answer": lambda c: c.meant and c.lost,
    "tries to approve or read one's own work": lambda c: c.act == "overreach",
    "pages read by an auditor": lambda c: c.role == "auditor" and c.ok,
    "tries at another tenant's item": lambda c: c.act == "stray",
}


def work_missing(journal):
    return [name for name, counts in WORK.items() if not any(map(counts, journal))]


class Report:
    def __init__(self, journal, state, faults):
        self.journal, self.state, self.faults = journal, state, faults
        self.checked = {title: Counter() for title in GUARANTEES}
        self.broken = {title: defaultdict(list) for title in GUARANTEES}
        for title, check in GUARANTEES.items():
            for fact, holds, about in check(journal, state):
                self.checked[title][fact] += 1
                if not holds:
                    self.broken[title][fact].append(about)

    @property
    def problems(self):
        return [
            *(f"Broken: {title}" for title, facts in self.broken.items() if facts),
            *(f"Nothing was checked: {title}" for title, n in self.checked.items() if not n),
            *(f"There were no {name}" for name in work_missing(self.journal)),
        ]

    def __str__(self):
        items = self.state.items.values()
        work = {name: sum(bool(counts(c)) for c in self.journal) for name, counts in WORK.items()}
        totals = {
            "answers": len(self.journal),
            # Not required: a slow machine answers no undo inside the window.
            "votes undone": sum("undone" in call.answer for call in self.journal.of("undo")),
            "ledger entries": sum(map(len, self.state.ledgers.values())),
            "webhook posts": len(self.state.webhooks),
            "notifications": len(self.state.notifications),
        }
        ends = Counter(f"items {item.status}" for item in items)
        ends.update(f"deliveries {item.delivery}" for item in items if item.delivery)
        ends.update(f"erased and {item.status}" for item in items if item.erased)
        lines = [
            *_table("Faults", sorted(self.faults.items())),
            *_table("Work", (totals | work).items()),
            *_table("At the end", sorted(ends.items())),
        ]
        for title, facts in self.checked.items():
            verdict = "BROKEN" if self.broken[title] else "held"
            lines += _table(f"{title}: {verdict}, {facts.total():,} facts", facts.items())
            for fact, cases in self.broken[title].items():
                lines.append(f"  False {len(cases):,} times: {fact}")
                lines += [f"    {about}" for about in cases[:EXAMPLES]]
        return "\n".join([*lines, "", *(self.problems or ["Every guarantee held."])])


def _table(title, rows):
    return ["", title, *(f"{number:>10,}  {name}" for name, number in rows)]
