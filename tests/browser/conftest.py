import pytest

from tests.support import payloads


class Desk:
    """A tenant on the running site, its program, and its people's browsers."""

    def __init__(self, tenant, browse):
        self.tenant, self.browse = tenant, browse
        self.api = tenant.api("submit", "read")
        self.sessions = {}

    def case(self, text=payloads.TEXT, **fields):
        """Submits one, and returns its id."""
        return self._submit("/cases", payloads.case(text, **fields))["case_id"]

    def conflict(self, *values, **fields):
        return self._submit("/adjudications", payloads.row(*values, **fields))["handle_id"]

    def status(self, case_id):
        return self.api.get(f"/cases/{case_id}").json()["status"]

    def decisions(self):
        return [(d["id"], d["action"]) for d in self.api.get("/decisions").json()["items"]]

    def url_of(self, case_id):
        return self.api.get(f"/cases/{case_id}").json()["url"]

    def open(self, path="review/", who="ana", role="reviewer", *, glance=False, **options):
        """Without `glance`, the page takes a decision on an item as soon as it is painted."""
        if who not in self.sessions:
            self.sessions[who] = self.tenant.session(who, role)
        url = path if path.startswith("http") else self.tenant.url + path
        page = self.browse(url, self.sessions[who], **options)
        if not glance:
            page.evaluate("document.documentElement.style.setProperty('--glance', '0s')")
        return page

    def _submit(self, path, body):
        return self.api.post(path, json=body).raise_for_status().json()


@pytest.fixture
def new_desk(site, browse):
    """`new_desk(undo=60)`; by default there is no undo window, so a key takes effect at once."""
    desks = []

    def new_desk(on=site, **policy):
        desks.append(Desk(on.tenant(**policy), browse))
        return desks[-1]

    yield new_desk
    for desk in desks:
        desk.api.close()


@pytest.fixture
def desk(new_desk):
    return new_desk()
