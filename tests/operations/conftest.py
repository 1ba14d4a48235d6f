from tempfile import TemporaryDirectory

import pytest

from tests.operations.programs import Postgres


@pytest.fixture(scope="session")
def postgres():
    """A server of these tests' own, which they may stop."""
    with TemporaryDirectory() as folder:  # pytest's folders are closed to the user that it runs as
        server = Postgres(folder)
        server.start()
        yield server
        server.stop()
