import pytest
from django.db import connection, transaction

from reviewqueue.models import triggers
from tests.audit import story as stories
from tests.support import build
from tests.support.site import Site


@pytest.fixture(scope="session")
def idle_site(tmp_path_factory):
    """A database in real files, with no server, so that no worker acts first."""
    with Site(tmp_path_factory.mktemp("idle")) as site:
        yield site


@pytest.fixture
def story(tenant):
    """Items by name, with every sort of history."""
    return stories.tell(tenant)


@pytest.fixture
def unguarded(db, story):
    """The database as an operator can make it. Returns a function that runs SQL on the ledger."""
    connection.check_constraints()
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for verb in ("update", "delete", "insert"):
                cursor.execute(f"DROP TRIGGER ledger_refuses_{verb}")
        else:
            cursor.execute("DROP FUNCTION ledger_refuses CASCADE")
        yield lambda sql: cursor.execute(sql.replace("LEDGER", triggers.TABLE))
        transaction.set_rollback(True)  # what is left may break foreign keys


@pytest.fixture
def as_manager(manager):
    return build.signed_in(manager)
