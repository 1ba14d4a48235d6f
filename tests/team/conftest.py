import pytest

from tests.support import build


@pytest.fixture
def mia(manager):
    """The manager's browser."""
    return build.signed_in(manager)
