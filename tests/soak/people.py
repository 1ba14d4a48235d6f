"""The clients that hold a session, and know only what the pages show."""

import re
from html import unescape

from tests.soak.clients import REPEATED, Client
from tests.soak.deployment import METRICS_TOKEN
from tests.soak.journal import PLAIN, QUORUM, belongs, held_text, plant, planted_in

CSRF = "c" * 32
UNDO_WINDOW = 0.6
ON_A_PAGE = {
    "title": r"<title>(.*?)</title>",
    "id": r"(?:Case|Line) id</dt><dd><code>(.*?)</code>",
    "item": r'name="item" value="(\d+)"',
    "version": r'name="version" value="(\d+)"',
    "text": r'class="card candidate".*?<div class="text">(.*?)</div>',
    "editable": r'name="(edit)"',
    "vote": r'name="vote" value="(\d+)">Undo',  # not a counted vote on the next item
    "undone": r"(Undone)\.",
    "newest": r'name="newest" value="(\d+)"',
}


class Person(Client):
    def __init__(self, world, tenant, name, session):
        cookies, headers = {"sessionid": session, "csrftoken": CSRF}, {"X-CSRFToken": CSRF}
        super().__init__(
            world, tenant, name, base_url="http://127.0.0.1", cookies=cookies, headers=headers
        )

    def read(self, response):
        html = response.text
        found = {name: re.search(pattern, html, re.DOTALL) for name, pattern in ON_A_PAGE.items()}
        sides = re.findall(r'<div class="text value.*?</div>', html, re.DOTALL)
        return {name: unescape(match[1]) for name, match in found.items() if match} | {
            "sides": [unescape(re.sub("<.*?>", "", side)) for side in sides],
            "challengers": list(dict.fromkeys(re.findall(r'"challenger" value="(\d+)"', html))),
        }


class Reviewer(Person):
    """Posts the review page's forms, with htmx or without, and has second thoughts."""

    role = "reviewer"

    def __init__(self, *args):
        super().__init__(*args)
        self.path, self.page = f"/t/{self.tenant}/review/", {}

    def step(self):
        if "item" not in self.page:
            self.page = self.call("look", "GET", self.path).answer
        elif self.chance(0.1):
            self.send("skip", self.on_screen() | {"action": "skip"})
        else:
            form, meant = self.on_a_line() if self.page["sides"] else self.on_a_case()
            form |= self.on_screen() | {"reason": plant(self.tenant, "reason")}
            vote = self.send("vote", form, **meant)
            if vote.ok and self.chance(0.2):
                self.undo(vote)
            elif vote.ok and self.chance(REPEATED):
                self.resend(vote, form)

    def on_a_case(self):
        if "editable" in self.page and self.chance(0.2):
            edit = held_text(self.tenant)
            return {"action": "approve", "edit": edit}, {"text": edit}
        (action,) = self.random.choices(["approve", "reject", "request_retry"], [8, 1, 1])
        return {"action": action}, {"text": self.page["text"]}

    def on_a_line(self):
        sides = self.page["sides"]
        if self.chance(0.1):
            return {"action": "abstain"}, {"sides": sides}
        # Mostly the newest, so that a quorum often agrees.
        side = self.random.randrange(len(sides)) if self.chance(0.5) else len(sides) - 1
        form = {"action": "challenger" if side else "incumbent"}
        if side and self.page["challengers"]:
            form["challenger"] = self.page["challengers"][side - 1]
        return form, {"sides": sides, "value": sides[side]}

    def on_screen(self):
        return {"item": self.page["item"], "version": int(self.page["version"])}

    def send(self, act, form, **meant):
        headers = {"HX-Request": "true"} if self.chance(0.7) else {}
        item, meant = self.page["id"], meant | form
        call = self.call(act, "POST", self.path, item, meant, data=form, headers=headers)
        self.page = call.answer
        return call

    def resend(self, vote, form):
        """As a browser does on reload, inside the undo window or after it."""
        self.world.over.wait(self.random.uniform(0, 2 * UNDO_WINDOW))
        self.page = self.call("vote again", "POST", self.path, vote.item, data=form).answer

    def undo(self, vote):
        if self.chance(0.4):  # about when it takes effect
            self.world.over.wait(self.random.uniform(0.5, 1.1) * UNDO_WINDOW)
        request = {"data": {"vote": vote.answer["vote"]}, "headers": {"HX-Request": "true"}}
        call = self.call("undo", "POST", f"{self.path}undo/", vote.item, vote.meant, **request)
        self.page = call.answer


class Eraser(Person):
    """A manager who erases what others have in hand, and then looks for it."""

    role = "eraser"
    pause = 0.8
    ANY_ITEM = 2**31  # in place of a preview's newest, which would give the race away

    def __init__(self, world, tenant, name, session, token):
        super().__init__(world, tenant, name, session)
        self.path, self.token = f"/t/{tenant}/audit/erase/", token

    def read(self, response):
        listed = re.findall(r'<th scope="row"><a href="(.*?)">(.*?)</a>', response.text)
        return super().read(response) | {"listed": {name: path for path, name in listed}}

    def step(self):
        recent = [call for call in self.world.journal[-40:] if call.tenant == self.tenant]
        if not self.world.closing.is_set():
            self.random.choice([self.erase_a_case, self.erase_a_subject])(recent)

    def erase_a_case(self, recent):
        """The latest that was voted on, or that its producer is about to release."""
        voted = [call for call in recent if call.act == "vote" and "text" in call.meant]
        approved = [c for c in recent if c.act == "poll" and c.answer.get("status") == "approved"]
        if in_hand := self.random.choice([voted, approved]) or voted:
            name = in_hand[-1].item
            self.erase({"id": name}, self.ANY_ITEM, [name])
            for path in (f"/api/v1/cases/{name}", "/api/v1/cases"):
                self.look_for_it(f"{path}?include_candidate=true")
            if number := in_hand[-1].meant.get("item"):
                self.look_for_it(f"/t/{self.tenant}/items/{number}/")

    def erase_a_subject(self, recent):
        seen = (word for call in recent if call.role == "reviewer" for word in call.private)
        if subjects := sorted(word for word in seen if belongs(word, self.tenant, "subject")):
            form = {"subject": self.random.choice(subjects)}
            shown = self.call("preview", "POST", self.path, meant=form, data=form).answer
            if listed := shown["listed"]:
                self.erase(form, shown["newest"], list(listed))
                self.look_for_it(self.random.choice(list(listed.values())))
                self.look_for_it("/api/v1/adjudications?include_values=true")

    def erase(self, form, newest, items):
        request = {"data": form | {"newest": newest}, "follow_redirects": True}
        self.call("erase", "POST", self.path, meant=form | {"items": items}, **request)

    def look_for_it(self, path):
        self.call("look for it", "GET", path, path, headers=_bearer(self.token, path))


class Onlooker(Person):
    """Goes through pages that must not show the text that a reviewer has just seen."""

    pause = 0.6

    def step(self):
        recent = self.world.journal[-300:]
        votes = [call for call in recent if call.act == "vote" and call.tenant != self.tenant]
        if votes and not self.world.closing.is_set():
            vote = self.random.choice(votes)
            word = min(planted_in(vote.meant.get("text") or vote.meant["sides"][0]))
            act, path = self.random.choice(self.pages(vote, word))
            self.call(act, "GET", path, path, headers=self.credentials(path))

    def credentials(self, path):
        return {}


class Auditor(Onlooker):
    role = "auditor"

    def pages(self, vote, word):
        tenant, item = f"/t/{vote.tenant}", vote.meant["item"]
        kind = "adjudications" if "sides" in vote.meant else "cases"
        paths = [
            f"{tenant}/?status=all",
            f"{tenant}/?q={word}",
            f"{tenant}/items/{item}/",
            f"{tenant}/audit/",
            f"/admin/{kind}/",
            f"/admin/{kind}/?q={word}",
            f"/admin/{kind}/{item}/",
            "/admin/decisions/",
            "/admin/events/",
            "/metrics",
        ]
        return [("browse", path) for path in paths]

    def credentials(self, path):
        return {"Authorization": f"Bearer {METRICS_TOKEN}"} if path == "/metrics" else {}


class Neighbour(Onlooker):
    """A manager of one tenant, with a token to read it, who asks for the other tenant's items."""

    role = "neighbour"

    def __init__(self, world, tenant, name, session, token):
        super().__init__(world, tenant, name, session)
        self.token, self.other = token, QUORUM if tenant == PLAIN else PLAIN

    def pages(self, vote, word):
        item = vote.meant["item"]
        asking = (
            "adjudications/{}?include_values"
            if "sides" in vote.meant
            else "cases/{}?include_candidate"
        )
        return [
            ("browse", f"/t/{self.tenant}/?q={word}"),
            ("stray", f"/t/{self.tenant}/items/{item}/"),
            ("stray", f"/t/{self.other}/items/{item}/"),
            ("stray", f"/api/v1/{asking.format(vote.item)}=true"),
        ]

    def credentials(self, path):
        return _bearer(self.token, path)


def _bearer(token, path):
    return {"Authorization": f"Bearer {token}"} if path.startswith("/api/") else {}
