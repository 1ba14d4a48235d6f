"""Sending any number of items to a batch endpoint, so that no item blocks another."""

from collections.abc import Iterable, Iterator, Sequence

from reviewqueue_client.connection import Connection
from reviewqueue_client.errors import Invalid
from reviewqueue_client.protocol import Json, T, encode

BATCH_ITEMS = 1000
BATCH_BYTES = 30_000_000  # the API's 32 MB, less room for the envelope


def post(
    connection: Connection, path: str, params: Json, groups: Sequence[Sequence[Json]]
) -> list[Json]:
    """Return a result for each item. Those of a group share a batch if they can."""
    results: list[Json] = []
    try:
        for batch in batches(groups):
            if len(batch) == 1 and len(encode(batch)) > BATCH_BYTES:
                # The server might hang up on it, which would look like an outage without end.
                results.append(_refused("too_large", "it is larger than a request may be"))
            else:
                reply = connection.request("POST", path, params=params, json={"items": batch})
                results += reply["results"]
    except Invalid as error:
        # A whole request was refused, perhaps by a proxy with a lower limit than the server's.
        if half := len(groups) // 2:
            halves = groups[:half], groups[half:]
            return [result for part in halves for result in post(connection, path, params, part)]
        return [_refused(error.code, error.detail)] * len(groups[0])
    return results


def batches(groups: Iterable[Sequence[Json]]) -> Iterator[list[Json]]:
    """Pack items under the API's limits, in order, splitting only a group that fits no batch."""
    batch: list[Json] = []
    size = 0

    def overflows(items: int, weight: int) -> bool:
        return bool(batch) and (len(batch) + items > BATCH_ITEMS or size + weight > BATCH_BYTES)

    for group in groups:
        weights = [len(encode(item)) + 1 for item in group]
        if overflows(len(group), sum(weights)):
            yield batch
            batch, size = [], 0
        for item, weight in zip(group, weights, strict=True):
            if overflows(1, weight):
                yield batch
                batch, size = [], 0
            batch.append(item)
            size += weight
    if batch:
        yield batch


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _refused(code: str, detail: str) -> Json:
    return {"outcome": "refused", "status": None, "error": {"code": code, "detail": detail}}
