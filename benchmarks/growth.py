"""What each list, page and call costs at a million items, over what it costs at 100,000.

Both servers run at once and are asked in turn, so whatever else the machine does slows both alike.
"""

import argparse
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import driving, measuring, pages
from benchmarks.driving import Person, Program
from benchmarks.pages import Operations
from tests.support import payloads
from tests.support.site import Site, SiteTenant

TARGET = 1.5
ROUNDS = 15
SKIPS = 500
# How many tenants there are, and the share of items that is decided.
SHAPES = {"one tenant": (1, 0.55), "mostly decided": (1, 0.98), "1,000 tenants": (1000, 0.55)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    sizes = parser.parse_args().sizes
    columns = []
    for shape in SHAPES.values():
        with _filled(sizes[0], *shape) as small, _filled(sizes[1], *shape) as large:
            columns.append(compare(small, large))
    rows = [[name, *(_written(each[name]) for each in columns)] for name in columns[0]]
    measuring.print_table([f"At {sizes[1]:,}, and over {sizes[0]:,}", *SHAPES], rows)


def compare(*sites: Site) -> dict[str, list[float]]:
    both = [_operations(site.start(workers=2)) for site in sites]
    for site in sites:
        driving.wait_until_idle(site)
    figures = {}
    for name in both[0]:
        rounds = [[measuring.seconds(each[name]) for each in both] for _ in range(ROUNDS + 2)]
        figures[name] = [1000 * statistics.median(each) for each in zip(*rounds[2:], strict=True)]
        measuring.progress(f"{name}, from {figures[name][0]:,.1f}", figures[name][1])
    return figures


@contextmanager
def _filled(*arguments: Any) -> Iterator[Site]:
    with TemporaryDirectory() as folder, Site(folder) as site:
        site.run(_fill, *arguments)
        yield site


def _operations(site: Site) -> Operations:
    tenant = SiteTenant(site, "t0", "t0")
    api, small = Program(tenant, "submit", "decide"), Program(tenant, name="small")
    everywhere = Program(tenant)
    everywhere.headers["Authorization"] = f"Bearer {site.run(_token_for_every_tenant)}"
    mia, ana, ben = Person(tenant, "mia", "manager"), Person(tenant, "ana"), Person(tenant, "ben")
    rare = small.enqueue(priority="low", source_kind="rare", candidate_text="A quagga")
    line = small.json("/api/v1/adjudications", payloads.row(agent_id="rare", priority="low"))
    api.load(SKIPS + 2 * (ROUNDS + 3), priority="critical")  # ahead of the lines in the queue
    site.run(_skip, "ben")
    site.run(_make_auditor, "mia")
    asked = {
        "A case": (mia, driving.path_of(rare)),
        "A conflict": (mia, driving.path_of(line)),
        "Inbox, a rare priority": (mia, "/t/t0/?status=all&priority=low"),
        "Inbox, a rare source": (mia, "/t/t0/?status=all&source=rare"),
        "Inbox, a rare source, pending": (mia, "/t/t0/?source=rare"),
        "Inbox, a rare agent": (mia, "/t/t0/?status=all&agent=rare"),
        "Inbox, a common agent": (mia, "/t/t0/?agent=agent-1"),
        "Inbox, assigned to one person": (mia, "/t/t0/?status=all&assignee=ana"),
        "Inbox, contested": (mia, "/t/t0/?status=contested"),
        "Search, one match": (mia, "/t/t0/?q=quagga"),
        "API: list a small producer's cases": (small, "/api/v1/cases"),
        "API: list every tenant's cases": (everywhere, "/api/v1/cases"),
        "API: list adjudications": (api, "/api/v1/adjudications"),
        "API: list pending adjudications": (api, "/api/v1/adjudications?status=pending"),
        "API: list a small producer's adjudications": (small, "/api/v1/adjudications"),
        "API: deliveries": (api, "/api/v1/deliveries"),
        "API: the change feed": (api, "/api/v1/decisions"),
        "API: a small producer's feed": (small, "/api/v1/decisions"),
        "Admin: cases": (mia, "/admin/cases/"),
        "Admin: decisions": (mia, "/admin/decisions/"),
    }
    return {
        "Decide and get the next item": ana.start().decide,
        f"The same, after {SKIPS} skips": ben.start().decide,
        **pages.lists(mia, driving.last_page(site, "t0")),
        **{name: lambda w=who, p=path: w.send(p) for name, (who, path) in asked.items()},
        **pages.calls(api),
    }


def _written(figures: list[float]) -> str:
    ratio = figures[1] / figures[0]
    return f"{figures[1]:,.0f} ms, {ratio:.1f}x" + (", missed" if ratio > TARGET else "")


# These run inside the site, where Django is set up.


def _fill(*arguments: Any) -> None:
    resolve_name("benchmarks.copying:fill")(*arguments)


def _token_for_every_tenant() -> str:
    from tests.support import build

    return build.token(None, "read")


def _make_auditor(username: str) -> None:
    from reviewqueue.models import Auditor, User

    Auditor.objects.get_or_create(user=User.objects.get(username=username))


def _skip(username: str) -> None:
    """So many that as many remain once the other reviewer has decided the first few."""
    from reviewqueue.models import Item, Skip, User

    user = User.objects.get(username=username)
    queue = Item.objects.filter(tenant__slug="t0").pending().in_queue_order()
    skips = [Skip(item=item, user=user) for item in queue[: SKIPS + ROUNDS + 3]]
    Skip.objects.bulk_create(skips, ignore_conflicts=True)


if __name__ == "__main__":
    main()
