"""The full-text index: an FTS5 table on SQLite, a tsvector column on PostgreSQL.

Both are handed ready-made terms, so neither's tokenizer matters and both find the same items.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper

from reviewqueue.models.items import Item


class TermsField(models.TextField[str, str]):
    """Terms separated by spaces. A term holds no ASCII punctuation, so none needs escaping."""


@TermsField.register_lookup
class HasAll(models.Lookup[Sequence[str]]):
    """`terms__has_all=["penicillin", "allerg*"]`, where a final star matches any ending."""

    lookup_name = "has_all"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, Any]:
        # FTS5 matches on a hidden column that is named after the table.
        names = (self.lhs.alias, SearchEntry._meta.db_table)
        column = ".".join(map(compiler.quote_name_unless_alias, names))
        # Its operators are upper case, and terms never are.
        return f"{column} MATCH %s", [" ".join(self.rhs)]

    def as_postgresql(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, Any]:
        column, _ = self.process_lhs(compiler, connection)
        return f"{column} @@ %s::tsquery", [" & ".join(self.rhs).replace("*", ":*")]


class SearchEntry(models.Model):
    """The words of one item's private text. A migration makes the table."""

    item = models.OneToOneField(
        Item, models.DO_NOTHING, primary_key=True, db_column="rowid", related_name="+"
    )
    terms = TermsField()

    class Meta:
        managed = False

    def __str__(self) -> str:
        return f"Search entry #{self.pk}"

    @classmethod
    def replace(cls, terms: Mapping[int, str | None]) -> None:
        """Give each of these items its terms, or with None no entry."""
        cls.objects.filter(pk__in=terms).delete()
        with connection.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO reviewqueue_searchentry (rowid, terms) VALUES (%s, %s)",
                [entry for entry in terms.items() if entry[1]],
            )
