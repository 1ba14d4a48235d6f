"""Django's validators, answering with a refusal like the rest of the domain."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model

from reviewqueue.domain.refusals import Invalid


@contextmanager
def checking(field: str = "") -> Iterator[None]:
    """A model's complaint names its own field; any other is about `field`."""
    try:
        yield
    except ValidationError as error:
        by_field = error.message_dict if hasattr(error, "error_dict") else {field: error.messages}
        name, problems = next(iter(by_field.items()))
        raise Invalid(name, " ".join(problems)) from None


def save(row: Model, taken: Invalid) -> None:
    """Check and store a new row. `taken` is the answer if a constraint says that it exists."""
    with checking():
        row.full_clean(validate_constraints=False)
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise taken from None
