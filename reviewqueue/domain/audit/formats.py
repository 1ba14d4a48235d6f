"""The files that exports are written as, a batch of records at a time."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connection, models

from reviewqueue.models.fields import to_json

logger = logging.getLogger(__name__)

Record = dict[str, Any]
Batches = Iterable[Sequence[Record]]

# Wherever a cell could start, including in a spreadsheet that splits on semicolons or tabs.
_FORMULA = re.compile(
    r"""^(?=[\t\r\n])
    | (?:^|(?<=[;\t\r\n])) (?=(?:[^\S\t\r\n]|")*[-=+@\uff0d\uff1d\uff0b\uff20])""",
    re.VERBOSE,
)
# What a terminal would obey, or some readers take for the end of a line.
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Format(models.TextChoices):
    JSONL = "jsonl", "JSON Lines"
    CSV = "csv", "CSV"


@dataclass(frozen=True)
class File:
    stem: str
    format: Format
    chunks: Iterator[bytes]

    @property
    def headers(self) -> dict[str, str]:
        media = "text/csv" if self.format == Format.CSV else "application/jsonl"
        return {
            "Content-Type": f"{media}; charset=utf-8",
            "Content-Disposition": f'attachment; filename="{self.stem}.{self.format}"',
        }

    def download(self) -> Iterator[bytes]:
        """The chunks, with the connection back in its pool while a slow reader takes each."""
        try:
            for chunk in self.chunks:
                if connection.vendor == "postgresql" and not connection.in_atomic_block:
                    connection.close()
                yield chunk
        except Exception:
            # Django has handed over by now, and the server would log the message, text and all.
            logger.exception("An export failed.")
            raise RuntimeError("The download was broken off.") from None


def as_jsonl(stem: str, batches: Batches) -> File:
    return File(stem, Format.JSONL, ("".join(map(_line, batch)).encode() for batch in batches))


def as_csv(stem: str, columns: Sequence[str], batches: Batches) -> File:
    def chunks() -> Iterator[bytes]:
        yield _csv([columns]).encode("utf-8-sig")  # without the mark, Excel guesses a code page
        for batch in batches:
            yield _csv([_cell(record[name]) for name in columns] for record in batch).encode()

    return File(stem, Format.CSV, chunks())


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _line(record: Record) -> str:
    line = f"{to_json(record)}\n"
    return line if line.isascii() else _spelled_out(line)  # JSON has escaped ASCII's own


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        value = to_json(value) if value else ""
    if not isinstance(value, str) or value.isalnum():
        return value
    return _FORMULA.sub("'", value if value.isprintable() else _spelled_out(value))


def _spelled_out(text: str) -> str:
    """As JSON would, so that a JSON reader gets the same text back."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
