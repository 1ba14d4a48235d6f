"""Each page and call, in a queue of a given size, on ordinary and on very large items."""

import argparse
import json
from collections.abc import Callable
from itertools import count
from typing import Any
from uuid import uuid4

from benchmarks import driving, measuring
from benchmarks.driving import Person, Program
from tests.support import payloads

Operations = dict[str, Callable[[], object]]

MEGABYTE_OF_TEXT = " ".join(map(measuring.text, range(1700)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 100_000])
    sizes = parser.parse_args().sizes
    columns = [measure(size) for size in sizes]
    rows = [[name, *(f"{each[name]:,.1f} ms" for each in columns)] for name in columns[0]]
    measuring.print_table(["", *(f"{size:,} items" for size in sizes)], rows)


def measure(size: int) -> dict[str, float]:
    with driving.serving() as site:
        tenant = site.tenant("bench", undo=5)
        Program(tenant).load(size)
        api, mia = Program(tenant, "submit", "decide"), Person(tenant, "mia", "manager")
        operations = _items(api, mia) | lists(mia, driving.last_page(site, "bench")) | calls(api)
        driving.wait_until_idle(site)
        figures = {}
        for name, operation in operations.items():
            few = "1 MB" in name
            taken = measuring.median(operation, 3 if few else 25, warm_up=1)
            figures[name] = measuring.progress(name, taken)
        figures["Decide and get the next item"] = measuring.median(
            Person(tenant, "ana").start().decide, 100
        )
        return figures


def _items(api: Program, person: Person) -> Operations:
    """Their priority is low, so that they stay behind the queue that is being worked."""

    def page_of(created: dict[str, Any], suffix: str = "") -> Callable[[], object]:
        path = driving.path_of(created) + suffix
        return lambda: person.send(path)

    def line(incumbent: Any, *challengers: Any) -> dict[str, Any]:
        about = {"subject": str(uuid4()), "priority": "low", "request_payload": None}
        rows = [payloads.row(incumbent, each, **about) for each in challengers]
        return [api.json("/api/v1/adjudications", row) for row in rows][-1]

    def nested(leaf: int) -> Any:
        return json.loads('{"a":' * 60 + str(leaf) + "}" * 60)

    big, changed = MEGABYTE_OF_TEXT, MEGABYTE_OF_TEXT.replace("zanzibar", "zagreb")
    case = api.enqueue(priority="low")
    correction = {"candidate_text": changed, "context": {"original_text": big}}
    return {
        "A case": page_of(case),
        "A case of 1 MB": page_of(api.enqueue(priority="low", candidate_text=big)),
        "A correction of 1 MB, with its diff": page_of(api.enqueue(priority="low", **correction)),
        "A conflict": page_of(line("Alice", "Bob")),
        "A conflict nested 60 deep": page_of(line(nested(1), nested(2))),
        "A line with 50 challengers": page_of(line("Alice", *map(str, range(50)))),
        "A conflict of 1 MB a side": page_of(line(big, changed)),
        "Assign or escalate": page_of(case, "hand-over/"),
    }


def lists(person: Person, last_page: str) -> Operations:
    fifty = "&".join(f"item={number}" for number in range(1, 51))
    paths = {
        "Inbox": "",
        "Inbox, last page": last_page,
        "Inbox, all": "?status=all",
        "Inbox, adjudications only": "?kind=adjudication",
        "Search, 1% match": f"?q={measuring.NEEDLE}",
        "Search, a word in every item": "?q=candidate",
        "Confirm a bulk decision on 50": f"bulk/?action=approve&{fifty}",
        "Bridges": "bridges/",
        "Members": "settings/",
        "Audit": "audit/",
    }
    return {name: lambda path=path: person.page(path) for name, path in paths.items()}


def calls(api: Program) -> Operations:
    known, numbers = api.enqueue(priority="low")["case_id"], count()

    def whole_life() -> None:
        path = f"/api/v1/cases/{api.enqueue()['case_id']}"
        api.json(f"{path}/decisions", {"reviewer_id": "ana", "action": "approve"})
        api.json(f"{path}/release", {"reviewer_id": "ana", "release_id": "r"})

    def conflict() -> None:
        api.json("/api/v1/adjudications", payloads.row(subject=str(next(numbers))))

    return {
        "API: get a case": lambda: api.send(f"/api/v1/cases/{known}"),
        "API: list 100 cases": lambda: api.send("/api/v1/cases"),
        "API: count what is pending": lambda: api.send("/api/v1/tenants"),
        "API: enqueue a case": api.enqueue,
        "API: enqueue, decide and release": whole_life,
        "API: enqueue a conflict": conflict,
    }


if __name__ == "__main__":
    main()
