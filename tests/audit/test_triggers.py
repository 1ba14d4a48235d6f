from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from reviewqueue.domain import ledger
from reviewqueue.domain.actors import SYSTEM
from reviewqueue.models import EventType, LedgerEntry
from reviewqueue.models.triggers import MESSAGE, TABLE
from tests.support import build


def attempts():
    """Each way to change history, by name, and what the database said to it."""
    tenant = build.tenant(build.unique("t"))
    entry = ledger.record(tenant, EventType.PAUSED, SYSTEM)
    connection.check_constraints()
    statements = [f"UPDATE {TABLE} SET actor = 'x'", f"DELETE FROM {TABLE}"]
    if connection.vendor == "postgresql":
        statements += [f"TRUNCATE {TABLE} CASCADE", "TRUNCATE reviewqueue_tenant CASCADE"]
    else:  # where DELETE is the only TRUNCATE
        statements += [f"INSERT OR REPLACE INTO {TABLE} SELECT * FROM {TABLE}"]
    ways = {sql: lambda sql=sql: connection.cursor().execute(sql) for sql in statements}
    ways |= {
        "update": lambda: tenant.ledger.update(actor="x"),
        "save": entry.save,
        "delete": tenant.ledger.all().delete,
    }
    answers = {}
    for name, way in ways.items():
        try:
            with transaction.atomic():
                way()
            answers[name] = "allowed"
        except IntegrityError as error:
            answers[name] = str(error).splitlines()[0]
    return answers


def attempts_after_remaking_the_table():
    old = LedgerEntry._meta.get_field("actor")
    new = old.clone()
    new.max_length, new.model = 300, LedgerEntry
    new.set_attributes_from_name("actor")
    with connection.schema_editor() as editor:
        editor.alter_field(LedgerEntry, old, new)
    call_command("migrate", verbosity=0)
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA recursive_triggers=OFF")  # as in any other client
    return attempts()


def test_the_database_refuses_every_change_to_the_ledger(db):
    answers = attempts()
    assert answers == dict.fromkeys(answers, MESSAGE)


def test_it_still_does_after_a_migration_remakes_the_table(idle_site):
    answers = idle_site.run(attempts_after_remaking_the_table)
    assert answers == dict.fromkeys(answers, MESSAGE)
