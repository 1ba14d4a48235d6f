"""Items as lines of text for a terminal. Nothing that a producer wrote can act on it."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from reviewqueue_client.protocol import Json

_SOURCES = {
    "UserAsserted": "told by the user",
    "ExternalFirstHand": "first-hand evidence",
    "ModelDerived": "inferred by the model",
    "RecallReEntry": "recalled from memory",
}


def visible(text: str) -> str:
    """Spell out control, escape, direction-changing and other unprintable characters."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else f"<U+{ord(char):04X}>" for char in text)


def case_lines(case: Json) -> Iterator[str]:
    context = case.get("context") or {}
    yield from _heading(f"Case {case['case_id']} ({case['source_kind']})", case)
    if guard := context.get("guard"):
        yield visible(f"Guard: {guard.get('decision')}, risk {guard.get('risk_score')}")
        signals = guard.get("verifier_signals")
        for signal in signals if isinstance(signals, list) else []:
            name, verdict, score = (_dig(signal, key) for key in ("verifier", "verdict", "score"))
            yield visible(f"  {name}: {verdict} ({score})")
    # A case from a director-ai file has its guard's decision in its metadata alone.
    judged = _dig(guard, "decision") or _dig(case, "metadata", "guard_decision")
    if judged in ("halt", "block"):
        yield "Warning: the guard would stop this text too."
    if event := case.get("safety_event"):
        names = ["policy_decision", "observed_score", "threshold"]
        said = ", ".join(f"{name} {event[name]}" for name in names if event.get(name) is not None)
        yield from _quoted("Safety event", said)
    yield from _quoted("Reason", case["reason"])
    yield from _quoted("Prompt", context.get("prompt"))
    yield from _quoted("Original text", context.get("original_text"))
    excerpts = context.get("evidence") or {}
    for ref in case["evidence_refs"]:
        yield visible(f"Evidence: {ref}")
        yield from _gutter(excerpts.get(ref) or "")
    if tool := context.get("tool"):
        yield visible(f"Tool: {tool['name']}")
        yield from _gutter(tool.get("description") or "")
    label = "Arguments" if tool else "Held text"
    yield from _quoted(label, case["candidate_text"])
    yield from _quoted(f"{label} as edited, which is what you approve", case.get("edited_text"))


def line_lines(rows: Sequence[Json], keys: Sequence[str]) -> Iterator[str]:
    """Show a subject line: the side to beat, then each row's challenger under its key."""
    first = rows[0]
    title = f"Conflict: {first['subject']} / {first['predicate']} (agent {first['agent_id']})"
    yield from _heading(title, first)
    values = _told_apart([first["incumbent_value"], *(row["challenger_value"] for row in rows)])
    claims = [
        first.get("standing") or _claim(first, "incumbent"),
        *(_claim(row, "challenger") for row in rows),
    ]
    for key, value, claim in zip(["i", *keys], values, claims, strict=True):
        yield visible(f"[{key}] {'Incumbent ' if key == 'i' else 'Challenger'}  {value}")
        if about := _about(claim):
            yield visible(f"    {about}")
    if first.get("standing") and first.get("can_supersede") is False:
        yield "Warning: this engine cannot replace the incumbent. A challenger stays contested."


def _heading(title: str, item: Json) -> Iterator[str]:
    yield ""
    yield visible(title)
    yield visible(f"Tenant {item['tenant_id']}, {item['priority']} priority, {item['url']}")


def _quoted(label: str, text: str | None) -> Iterator[str]:
    if text:
        yield f"{label}:"
        yield from _gutter(text)


def _gutter(text: str) -> Iterator[str]:
    """Mark every line, so that a text cannot pass for the program's own words."""
    for line in text.split("\n") if text else []:
        yield f"  | {visible(line)}"


def _told_apart(values: Sequence[Any]) -> list[str]:
    """Write values as JSON, which tells 70 from "70", and in ASCII if two would look alike."""
    written = [json.dumps(value, ensure_ascii=False) for value in values]
    # In pieces, because a run of combining marks takes quadratic time.
    looks = {
        "".join(unicodedata.normalize("NFKC", piece) for piece in re.findall(r"\S{1,999}|\s", text))
        for text in written
    }
    if len(looks) < len(set(written)):
        return [json.dumps(value) for value in values]
    return written


def _claim(row: Json, side: str) -> Any:
    return _dig(row, "request_payload", side)


def _about(claim: Any) -> str:
    source = str(_dig(claim, "provenance", "kind") or _dig(claim, "provenance", "type") or "")
    confidence = _dig(claim, "confidence", "value_confidence")
    start, end = _dig(claim, "valid_time", "start"), _dig(claim, "valid_time", "end")
    criticality = _dig(claim, "criticality")
    parts = [
        _SOURCES.get(source, source),
        f"{confidence:.0%} sure" if isinstance(confidence, float) else "",
        f"from {start}" if start else "",
        f"until {end}" if end else "",
        f"{criticality} criticality".lower() if criticality else "",
    ]
    return ", ".join(filter(None, parts))


def _dig(value: Any, *path: str) -> Any:
    """Look inside a payload, which a producer may shape as it likes."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
