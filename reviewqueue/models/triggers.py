"""The database's own refusal to change or delete a ledger entry."""

from django.db import connections

from reviewqueue.models.ledger import LedgerEntry

TABLE = LedgerEntry._meta.db_table
MESSAGE = "The ledger is append-only."

# SQLite's INSERT OR REPLACE fires no delete trigger, unless its connection asks for that.
REPLACES_AN_ENTRY = f"""EXISTS (SELECT 1 FROM {TABLE}
    WHERE id = NEW.id OR (tenant_id = NEW.tenant_id AND sequence = NEW.sequence))"""  # noqa: S608

STATEMENTS = {
    "sqlite": [
        f"""CREATE TRIGGER IF NOT EXISTS ledger_refuses_{verb.lower()} BEFORE {verb} ON {TABLE}
            WHEN {condition} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"""
        for verb, condition in (("UPDATE", "1"), ("DELETE", "1"), ("INSERT", REPLACES_AN_ENTRY))
    ],
    "postgresql": [
        f"""CREATE OR REPLACE FUNCTION ledger_refuses() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$""",
        f"""CREATE OR REPLACE TRIGGER ledger_refuses_change BEFORE UPDATE OR DELETE ON {TABLE}
            FOR EACH ROW EXECUTE FUNCTION ledger_refuses()""",
        f"""CREATE OR REPLACE TRIGGER ledger_refuses_truncate BEFORE TRUNCATE ON {TABLE}
            EXECUTE FUNCTION ledger_refuses()""",
    ],
}


def install(using: str = "default", **_: object) -> None:
    connection = connections[using]
    if TABLE in connection.introspection.table_names():
        with connection.cursor() as cursor:
            for statement in STATEMENTS[connection.vendor]:
                cursor.execute(statement)
