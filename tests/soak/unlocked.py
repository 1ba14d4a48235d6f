"""Settings for a server without the tenant's lock, to show that the checker can fail."""

from contextlib import nullcontext
from types import SimpleNamespace

from django.apps import AppConfig

from reviewqueue.settings import *  # noqa: F403
from reviewqueue.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, f"{__name__}.WithoutTheLock"]


class WithoutTheLock(AppConfig):
    name = "tests.soak"

    def ready(self):
        from django.db import connection

        from reviewqueue.domain import locking
        from reviewqueue.models import Tenant

        # On PostgreSQL the lock is the tenant's row. On SQLite it is the transaction itself.
        locking._take = lambda pk: Tenant.objects.filter(pk=pk)
        if connection.vendor == "sqlite":
            locking.turns = SimpleNamespace(to_write=nullcontext)
            locking.transaction = SimpleNamespace(atomic=nullcontext)
