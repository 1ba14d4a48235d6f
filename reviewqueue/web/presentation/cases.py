"""A case as a reviewer sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import regex
from django.utils.safestring import SafeString

from reviewqueue.domain import ledger
from reviewqueue.domain.shapes import dig, dig_id, dig_number
from reviewqueue.models import Case, Decision, Item, Kind, content
from reviewqueue.web.presentation import diffs, text, values

MOST_ATTEMPTS = 10
MOST_EVIDENCE = 400  # excerpts need not belong to a ref, so there can be many thousands
_WEB_ADDRESS = regex.compile(r"(?i)https?://[^\s\p{C}\p{DI}/\\][^\s\p{C}\p{DI}]*")


@dataclass(frozen=True)
class Evidence:
    ref: str
    excerpt: str

    @property
    def is_link(self) -> bool:
        return bool(_WEB_ADDRESS.fullmatch(self.ref))


@dataclass(frozen=True)
class Score:
    label: str
    value: float
    threshold: float | None
    verdict: str = ""

    @property
    def summary(self) -> str:
        if self.threshold is None:
            return f"{self.value:g}"
        side = "above" if self.value > self.threshold else "below"
        side = "at" if self.value == self.threshold else side
        return f"{self.value:g}, {side} the threshold of {self.threshold:g}"

    @property
    def gauge(self) -> dict[str, int] | None:
        """Percentages along a bar, for scores on the usual scale."""
        if self.threshold is None or not (0 <= self.value <= 1 and 0 <= self.threshold <= 1):
            return None
        return {"value": round(self.value * 100), "threshold": round(self.threshold * 100)}


@dataclass(frozen=True)
class Attempt:
    item: Item
    reason: str

    @property
    def start(self) -> str:
        return text.clipped(self.item.case.text, 400)


@dataclass(frozen=True)
class HeldOutput:
    case: Case
    correction: SafeString | None  # against the original answer
    warnings: list[str]
    evidence: list[Evidence]
    explanation: str
    scores: list[Score]
    attempts: list[Attempt]
    safety_event: str
    metadata: list[tuple[str, str]]  # not a dict, whose keys would shadow `items` in a template

    @property
    def tool_name(self) -> str:
        return text.clipped(self.case.context["tool"]["name"], 200)


def present(item: Item) -> HeldOutput:
    case = content.case_of(item)
    guard, original = case.context.get("guard"), case.context.get("original_text")
    explanation = dig(case.safety_event or guard, "tenant_safe_explanation")
    return HeldOutput(
        case=case,
        correction=diffs.inline(original, case.text) if original else None,
        warnings=list(_warnings(item, case)),
        evidence=_evidence(item, case.context.get("evidence", {})),
        explanation=explanation if isinstance(explanation, str) else "",
        scores=list(_scores(item, case, guard)),
        attempts=list(islice(_attempts(item), MOST_ATTEMPTS)),
        safety_event=values.written(case.safety_event) if case.safety_event else "",
        metadata=list(case.metadata.items()),
    )


def _evidence(item: Item, excerpts: dict[str, str]) -> list[Evidence]:
    refs = list(dict.fromkeys([*item.evidence_refs, *excerpts]))
    listed = [Evidence(ref, excerpts.get(ref, "")) for ref in refs[:MOST_EVIDENCE]]
    if rest := refs[MOST_EVIDENCE:]:
        together = "\n".join(f"{ref}: {excerpts[ref]}" for ref in rest)
        listed.append(Evidence(f"{len(rest):,} more", together))
    return listed


def _warnings(item: Item, case: Case) -> Iterator[str]:
    judged = dig_id(case.context, "guard", "decision") or case.metadata.get("guard_decision")
    if item.source_kind == "correction" and judged in {"halt", "block"}:
        yield "The guard judged this correction unsafe too."
    suspects = text.suspects_in(case.text)
    if text.DIRECTIONAL.search(suspects):
        yield "The text holds direction-changing characters. They are marked, and will go out."
    elif suspects.strip() and any(found[0].strip() for found in text.INVISIBLE.finditer(case.text)):
        yield "The text holds invisible characters. They are marked, and will go out."


def _scores(item: Item, case: Case, guard: Any) -> Iterator[Score]:
    if item.score is not None:
        yield Score("Score" if case.safety_event else "Risk", item.score, item.threshold)
    signals = dig(guard, "verifier_signals")
    threshold = dig_number(guard, "risk_envelope", "calibrated_threshold")
    for signal in signals[:20] if isinstance(signals, list) else []:
        if (score := dig_number(signal, "score")) is not None:
            yield Score(dig_id(signal, "verifier"), score, threshold, dig_id(signal, "verdict"))


def _attempts(item: Item) -> Iterator[Attempt]:
    """The earlier tries at this answer, newest first, with why each was sent back."""
    while item.retry_of:
        cases = item.tenant.items.filter(kind=Kind.CASE).select_related("case")
        item = cases.get(public_id=item.retry_of)
        last = Decision.objects.filter(item=item).order_by("sequence").last()
        yield Attempt(item, ledger.reason_of(last)[0] if last else "")
