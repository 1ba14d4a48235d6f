"""What a reviewer may choose, whether in a browser or through a token."""

from dataclasses import dataclass, field

from reviewqueue.domain import limits, lines, transitions
from reviewqueue.domain.refusals import BeingDecided, Invalid, Mirrored, Stale
from reviewqueue.domain.transitions import Transition
from reviewqueue.models import Action, Adjudication, Item, Status, content

# Below this length a reason can contain the candidate by chance: "No" is in "No evidence".
QUOTABLE_LENGTH = 20


@dataclass(frozen=True)
class Choice:
    action: Action
    version: int | None  # of the item as the reviewer saw it
    winner: int | None = None  # an adjudication's primary key; implied where there is only one
    edit: str = field(default="", repr=False)
    reason: str = field(default="", repr=False)
    metadata: dict[str, str] = field(default_factory=dict, repr=False)


def offered(item: Item) -> list[Transition]:
    """The choices for this item. A producer may narrow a case's, but never rule out rejection."""
    always = {Action.REJECT}
    if item.is_case and content.case_of(item).edited_text:
        always.add(Action.APPROVE)  # or a quorum could never agree to an edit
    return [
        each
        for each in transitions.choices(item.kind)
        if each.action in always or _producer_allows(item, each.action)
    ]


def editable(item: Item) -> bool:
    return item.is_case and not item.mirrored and _producer_allows(item, Action.EDIT)


def check(item: Item, choice: Choice) -> Transition:
    """Refuse a choice that is late, stale or malformed. The item was read under its lock."""
    transition = transitions.check(item, choice.action)
    if item.held:
        raise BeingDecided
    if item.overdue:
        raise transitions.already(item, Status.EXPIRED)
    if choice.version not in {None, item.version}:
        raise Stale
    if choice.edit:
        _check_edit(item, choice)
    if transition not in offered(item) and not new_text(item, choice):
        raise Invalid("action", f"{choice.action} is not one of this item's choices")
    if transition.asks_reason and item.tenant.reason_required and not choice.reason.strip():
        raise Invalid("reason", "this tenant requires a reason")
    if choice.action == Action.REQUEST_RETRY:
        _check_quotes_no_candidate(item, choice)
    return transition


def winner(item: Item, choice: Choice) -> Adjudication | None:
    if choice.action != Action.CHALLENGER:
        return None
    named = [row for row in lines.open_rows(item) if choice.winner in {None, row.pk}]
    if len(named) != 1:
        raise Invalid("challenger", "choose one of this item's challengers")
    return named[0]


def new_text(item: Item, choice: Choice) -> str:
    """The edit, or "" if it changes nothing. A text area cannot tell CRLF from LF."""
    if not choice.edit:
        return ""
    text = item.case.text
    if choice.edit == text.replace("\r\n", "\n").replace("\r", "\n"):
        return ""
    all_crlf = text.count("\n") == text.count("\r\n") > 0
    return choice.edit.replace("\n", "\r\n") if all_crlf else choice.edit


def _producer_allows(item: Item, action: Action) -> bool:
    allowed = content.case_of(item).context.get("actions") if item.is_case else None
    return allowed is None or action in allowed


def _check_edit(item: Item, choice: Choice) -> None:
    if item.mirrored:
        raise Mirrored
    if choice.action != Action.APPROVE or not editable(item):
        raise Invalid("edit", "this item cannot be edited")
    try:
        limits.text(limits.not_blank(choice.edit), limits.MEGABYTE)
        if item.case.tool:
            limits.tool_arguments(choice.edit)
    except ValueError as error:
        raise Invalid("edit", str(error)) from None


def _check_quotes_no_candidate(item: Item, choice: Choice) -> None:
    """The retry payload goes back to the program, and must not carry the text past the gate."""
    metadata = choice.metadata
    typed = [_squeezed(each) for each in (choice.reason, *metadata, *metadata.values())]
    for text in {_squeezed(item.case.candidate_text), _squeezed(item.case.text)}:
        if text in typed or (len(text) >= QUOTABLE_LENGTH and any(text in t for t in typed)):
            raise Invalid("reason", "say what to change without pasting the whole text")


def _squeezed(text: str) -> str:
    return " ".join(text.casefold().split())
