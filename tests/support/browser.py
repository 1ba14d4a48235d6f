from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=20_000)

WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


class Browsing:
    def __init__(self, chromium):
        self.chromium = chromium
        self.contexts = []
        self.problems = []

    def open(self, url, session=None, **options):
        context = self.chromium.new_context(
            **{"viewport": {"width": 1440, "height": 900}} | options
        )
        self.contexts.append(context)
        if session:
            origin = "/".join(url.split("/")[:3])
            context.add_cookies([{"name": "sessionid", "value": session, "url": origin}])
        page = context.new_page()
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", self._note_violation)
        page.goto(url)
        return page

    def close(self):
        for context in self.contexts:
            context.close()

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)


def press(page, key):
    """Press a key once the page takes keys, as a person who can see it would."""
    page.wait_for_selector("body:not([data-busy])")
    page.keyboard.press(key)


def accessibility_violations(page):
    options = {"runOnly": {"type": "tag", "values": WCAG_22_AA}, "preload": False}
    violations = Axe().run(page, options=options).response["violations"]
    return [(each["id"], [node["html"][:150] for node in each["nodes"]]) for each in violations]


def scrolls_sideways(page):
    return page.evaluate(
        "document.documentElement.scrollWidth > document.documentElement.clientWidth"
    )
