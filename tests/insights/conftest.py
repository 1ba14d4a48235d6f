from datetime import timedelta

import pytest
from django.utils import timezone


class Clock:
    def __init__(self):
        self.now = timezone.now().replace(hour=12, minute=0, second=0, microsecond=0)

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock(monkeypatch):
    """Time stands still at noon, until a test moves it."""
    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    return clock
