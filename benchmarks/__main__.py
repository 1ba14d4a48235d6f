"""reviewqueue against Label Studio, on the same texts in the same run. Prints one table."""

import argparse
import sys
from pathlib import Path

from benchmarks import label_studio, measuring, ours

# Figure, description, unit, and how many times better than Label Studio it should be.
ROWS = [
    ("decide", "Decide and get the next item", "ms", 20),
    ("together", "The same, 8 reviewers, until in effect", "a second", 20),
    ("offered twice", "... items offered twice", "", None),
    ("tail", "... p99 over the median", "x", None),
    ("key to paint", "Key press to next item painted", "ms", 8),
    ("enqueue", "Enqueue one", "ms", 5),
    ("bulk", "Bulk enqueue, batches of 500", "a second", 2),
    ("searchable", "... all searchable after another", "s", None),
    ("first page", "Inbox, first page of 50", "ms", 8),
    ("last page", "Inbox, last page", "ms", 8),
    ("search", "Search, 1% match", "ms", 20),
    ("export", "Export everything, with text", "s", 30),
    ("export growth", "... memory grows by", "MiB", None),
    ("memory", "Memory of the whole server (PSS)", "MiB", 3),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="items; at least 1,000")
    parser.add_argument(
        "--label-studio", type=Path, help="its virtual environment; else ours alone"
    )
    options = parser.parse_args()
    if options.size < 1000:
        parser.error("--size must be at least 1,000")
    print("reviewqueue", file=sys.stderr)
    mine, theirs = ours.measure(options.size), {}
    if options.label_studio:
        print("Label Studio", file=sys.stderr)
        theirs = label_studio.measure(options.size, options.label_studio)
    rows = []
    for name, work, unit, target in ROWS:
        cells = [_written(figures.get(name), unit) for figures in (mine, theirs)]
        ratio = verdict = ""
        if target and theirs:
            times = mine[name] / theirs[name] if unit == "a second" else theirs[name] / mine[name]
            ratio, verdict = f"{times:.1f}x", f"{target}x" + ("" if times >= target else ", missed")
        rows.append([work, *cells, ratio, verdict])
    heading = [f"At {options.size:,} items", "reviewqueue", "Label Studio", "Better by", "Target"]
    measuring.print_table(heading, rows)


def _written(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return f"{value:,.{1 if value < 100 and unit else 0}f} {unit}".strip()


if __name__ == "__main__":
    main()
