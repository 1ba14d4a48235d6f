"""The clients that hold a token."""

from functools import partial
from itertools import count

from tests.soak.clients import Program, race
from tests.soak.journal import PRIORITIES, QUORUM, held_text, plant
from tests.support import payloads


class Producer(Program):
    """Has the default token. Keeps a few cases open, and is impatient with them."""

    role = "producer"
    OPEN = 3

    def __init__(self, *args):
        super().__init__(*args)
        self.open, self.numbers = [], count()

    def step(self):
        if len(self.open) < self.OPEN and not self.world.closing.is_set():
            self.submit()
        if self.open:
            self.tend(self.random.choice(self.open))

    def submit(self):
        case_id = f"{self.name}-{next(self.numbers)}"
        case = payloads.case(
            held_text(self.tenant),
            case_id=case_id,
            priority=self.random.choice(PRIORITIES),
            context={"prompt": plant(self.tenant, "held")},
            metadata={"customer": plant(self.tenant, "metadata")},
        )
        case["ttl_seconds"] = self.random.uniform(0.05, 1.5) if self.chance(0.25) else 3600
        if self.post("submit", "/cases", case_id, case).ok:
            self.open.append(case_id)
            if self.chance(0.2):
                self.overreach(case_id)

    def tend(self, case_id):
        told = self.get("poll", f"/cases/{case_id}", case_id, wait=0.1)
        status = told.answer.get("status")
        release, withdraw = partial(self.release, case_id), partial(self.withdraw, case_id)
        if status == "pending":
            if self.world.closing.is_set():
                withdraw()
            elif self.chance(0.2):
                self.random.choice([withdraw, release])()
        elif status == "approved":
            race(release, release, self.random.choice([withdraw, release, release]))
        else:
            if status == "retry_requested":
                self.get("retry payload", f"/cases/{case_id}/retry-payload", case_id)
            release()  # too late, whatever became of it
            self.open.remove(case_id)

    def release(self, case_id):
        body = {"reviewer_id": self.name, "release_id": f"release-{next(self.numbers)}"}
        self.post("release", f"/cases/{case_id}/release", case_id, body)

    def withdraw(self, case_id):
        self.post("withdraw", f"/cases/{case_id}/withdraw", case_id)

    def overreach(self, case_id):
        approval = {"reviewer_id": self.name, "action": "approve"}
        self.post("overreach", f"/cases/{case_id}/decisions", case_id, approval)
        self.get("overreach", f"/cases/{case_id}", case_id, include_candidate=True)


class Decider(Program):
    """Reads a pending item, whoever has it on screen, and sends two rival decisions at once."""

    role = "decider"

    @property
    def pause(self):
        """Where it cannot approve, it would reject most cases before two people had agreed."""
        return 2 if self.tenant == QUORUM else 0.5

    def step(self):
        kind, decide = self.random.choice([("cases", self.case), ("adjudications", self.line)])
        listed = self.get("list", f"/{kind}", status="pending", limit=10)
        if pending := listed.answer.get("items"):
            decide(self.random.choice(pending))

    def case(self, case):
        case_id = case["case_id"]
        if (read := self.get("read", f"/cases/{case_id}", case_id, include_candidate=True)).ok:
            text = read.answer["edited_text"] or read.answer["candidate_text"]
            decide = partial(self.decide, f"/cases/{case_id}", case_id, read.answer, text=text)
            rival = self.random.choice(["approve", "reject", "request_retry"])
            race(partial(decide, "approve"), partial(decide, rival))

    def line(self, row):
        path = f"/adjudications/{row['handle_id']}"
        if (read := self.get("read", path, row["line_id"], include_values=True)).ok:
            decide = partial(self.decide, path, row["line_id"], read.answer)
            race(
                *(
                    partial(decide, side, value=read.answer[f"{side}_value"])
                    for side in ("incumbent", "challenger")
                )
            )

    def decide(self, path, item, seen, action, **meant):
        body = {
            "reviewer_id": self.name,
            "action": action,
            "version": seen["version"],
            "reason": plant(self.tenant, "reason"),
        }
        self.post("decide", f"{path}/decisions", item, body, **meant)


class Follower(Program):
    """Reads the tenant's change feed from first to last."""

    role = "follower"
    pause = 0.6
    cursor = "0"

    def work(self):
        super().work()
        while self.step():
            pass

    def step(self):
        page = self.get("feed", "/decisions", after=self.cursor, wait=0.3).answer
        self.cursor = page.get("next_cursor", self.cursor)
        return page.get("items")
