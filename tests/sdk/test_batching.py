import pytest

from reviewqueue_client import batching
from reviewqueue_client.batching import batches


@pytest.mark.parametrize(
    ("groups", "sizes"),
    [([], []), ([1] * 1001, [1000, 1]), ([999, 2, 1], [999, 3]), ([1, 1500], [1, 1000, 500])],
)
def test_a_group_shares_a_batch_unless_it_fits_none(groups, sizes):
    assert [len(batch) for batch in batches([{}] * size for size in groups)] == sizes


def test_batches_are_limited_in_bytes_too(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 250)
    items = [{"text": "é" * 50, "n": number} for number in range(5)]
    assert list(batches([item] for item in items)) == [items[:2], items[2:4], items[4:]]
