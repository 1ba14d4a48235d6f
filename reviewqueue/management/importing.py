"""What the import commands share: each names what it refuses, and imports the rest."""

from argparse import ArgumentParser, ArgumentTypeError
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from pydantic import TypeAdapter, ValidationError

from reviewqueue.domain.intake import Receipt
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.shapes import Id
from reviewqueue.management.base import DataCommand


def printable(text: str) -> str:
    """For a message that quotes the file, which must not drive the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _producer(text: str) -> str:
    try:
        return TypeAdapter(Id).validate_python(text)
    except ValidationError:
        raise ArgumentTypeError("a producer's name is 1 to 200 characters") from None


class ImportCommand(DataCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--producer",
            type=_producer,
            default="default",
            help="the name of the tokens that may release these items",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.counts = Counter[str]()
        try:
            self.load(**options)
        except OSError as error:
            raise CommandError(f"Cannot read {options['file']}: {error.strerror}") from None
        verb = "Would import" if options.get("dry_run") else "Imported"
        self.stdout.write(f"{verb} {self.counts['new']}; {self.counts['known']} already here.")
        if self.counts["refused"]:
            raise CommandError(f"{self.counts['refused']} could not be imported.")

    def load(self, file: Path, producer: str, **options: Any) -> None:
        raise NotImplementedError

    def note(self, where: str, result: Receipt | Refusal) -> None:
        if isinstance(result, Refusal):
            self.counts["refused"] += 1
            self.stderr.write(printable(f"{where}: {result}"))
        else:
            self.counts["new" if result.created else "known"] += 1
