from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ReviewqueueConfig(AppConfig):
    name = "reviewqueue"
    verbose_name = "Audit trail"

    def ready(self) -> None:
        from reviewqueue.models import triggers

        # After every migrate, because SQLite drops a table's triggers when it remakes the table.
        post_migrate.connect(triggers.install, sender=self)
