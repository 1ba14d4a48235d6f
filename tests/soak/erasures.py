"""Which planted words were erased, and by when, going by what the clients were told."""

from collections import defaultdict

from tests.soak.journal import planted_in


def acknowledged(journal):
    """The request that erased each item, by the item's name."""
    return {
        name: call for call in reversed(journal.granted("erase")) for name in call.meant["items"]
    }


def words(journal, state):
    """Each word that must be gone, and the time from which it must be."""
    own = defaultdict(set)
    for call in journal.of("submit", "vote", "decide"):
        on_a_line = "sides" in call.meant or "value" in call.meant
        own[call.item] |= planted_in(str(call.meant["reason"] if on_a_line else call.meant))
    gone = {
        word: call.ended
        for name, call in acknowledged(journal).items()
        for word in own[name] | state.written.get(name, set())
    }
    # Each conflict on a subject has its own copy of the values, so they go with the last of them.
    kept = {item.subject for item in state.items.values() if not item.erased}
    for call in journal.granted("erase"):
        if (subject := call.meant.get("subject")) and subject not in kept:
            gone |= dict.fromkeys(state.written[subject], call.ended)
    return gone
