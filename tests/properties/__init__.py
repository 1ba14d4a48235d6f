"""Seeded and quick. `EXPLORE=50 pytest tests/properties` tries 50 times as many, at random."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

EXPLORE = int(os.environ.get("EXPLORE", "0"))

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.sampled_from([0, 0.0, -0.0, 1, 1.0, "1", "", 2**64])
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


def examples(count, **more):
    return settings(
        max_examples=count * (EXPLORE or 1),
        derandomize=not EXPLORE,
        suppress_health_check=list(HealthCheck),
        **more,
    )
