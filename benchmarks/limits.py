"""How soon a request that is far over a limit is refused, in the shapes that cost most to read.

Run `python -m benchmarks.limits`. It exits non-zero if the target is missed.
"""

import json
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, count, takewhile

from benchmarks import driving, measuring
from benchmarks.driving import Person, Program
from reviewqueue.domain.limits import DIGITS, LARGEST_FORM, LARGEST_UPLOAD, MEGABYTE, VALUES
from tests.support import payloads

TARGET_MS = 1000
HOLE = "the hole"

# The brackets around a filling, how many values each member counts as, and its nth member.
FILLINGS: dict[str, tuple[str, int, Callable[[int], str]]] = {
    "text": ('""', 0, lambda _: "a, b: [c]\\n" * 100),
    "small numbers": ("[]", 1, lambda _: "1000"),
    "floats": ("[]", 1, lambda n: f"{random.Random(n % 1000).random():.17f}"),
    "tiny floats": ("[]", 1, lambda n: f"{n}.5e-300"),
    "long numbers": ("[]", 1, lambda _: "9" * DIGITS),
    "strings": ("[]", 1, lambda n: f'"{n},[:]"'),
    "keys": ("{}", 2, lambda n: f'"{n}":0.{n}'),
    "lists": ("[]", 51, lambda _: "[" * 50 + "1234567890" * 20 + "]" * 50),
}
PLACES = {
    "A claim's value": ("adjudications", payloads.row(challenger=HOLE) | {"request_payload": {}}),
    "An engine's payload": ("adjudications", payloads.row(request_payload={"k": HOLE})),
    "Metadata": ("cases", payloads.case(metadata=HOLE)),
    "Evidence refs": ("cases", payloads.case(evidence_refs=HOLE)),
    "A batch's items": ("cases/batch", {"items": [HOLE, *[{}] * 1000]}),
}


def fillings() -> Iterator[tuple[str, str]]:
    """Each at the most values that are read at all, and as large as a request may be."""
    for name, ((opening, closing), weight, member) in FILLINGS.items():
        sizes = accumulate(len(member(n)) + 1 for n in count())
        members = [member(n) for n, _ in enumerate(takewhile(lambda s: s < 31 * MEGABYTE, sizes))]
        yield f"31 MB of {name}", opening + ",".join(members) + closing
        if weight and (most := (VALUES - 3000) // weight) < len(members):
            yield f"{most:,} {name}", opening + ",".join(members[:most]) + closing


def refusal(client: measuring.Http, path: str, body: str, **headers: str) -> float:
    def refuse() -> None:
        client.connection.request("POST", path, encoded, client.headers | headers)
        with client.connection.getresponse() as response:
            if response.read() and response.status not in {413, 422}:
                raise RuntimeError(f"{response.status} from {path}")

    encoded = body.encode()
    client.connection.close()  # the server may have
    return statistics.median(measuring.timings(refuse, 3, warm_up=0))


def main() -> None:
    worst: dict[str, tuple[float, str]] = {}
    with driving.serving() as site:
        tenant = site.tenant()
        program, person = Program(tenant), Person(tenant, "ana")
        for shape, filling in fillings():
            for place, (path, body) in PLACES.items():
                document = json.dumps(body).replace(json.dumps(HOLE), filling)
                took = refusal(program, f"/api/v1/{path}", document)
                measuring.progress(f"{place}, {shape}", took)
                worst[place] = max(worst.get(place, (0, "")), (took, shape))

        program.connection.close()
        program.enqueue()
        item = person.start().offered[-1]
        post = partial(refusal, person, f"{person.base}review/")
        fields = {"item": item, "version": 1, "action": "approve"}
        form = "".join(f"{name}={value}&" for name, value in fields.items()) + "reason="
        worst["A reason"] = post(form.ljust(LARGEST_FORM, "%"), **driving.FORM), "percent signs"
        parts = "".join(
            f'--edge\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
            for name, value in (fields | {"edit": "\r\n" * (LARGEST_UPLOAD // 2 - 500)}).items()
        )
        multipart = {"Content-Type": "multipart/form-data; boundary=edge"}
        worst["An edit"] = post(f"{parts}--edge--\r\n", **multipart), "line breaks"

    rows = [(place, f"{took:,.0f} ms", shape) for place, (took, shape) in worst.items()]
    measuring.print_table(("Far over its limit", "Slowest refusal", "Made of"), rows)
    if max(worst.values())[0] >= TARGET_MS:
        sys.exit(f"Missed the target of {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
