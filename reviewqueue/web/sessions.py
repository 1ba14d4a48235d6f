"""Django's database sessions. Building their one query anew was a tenth of each key press."""

from datetime import datetime

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.models.prepared import Prepared


class SessionStore(db.SessionStore):  # the class's name salts the signature of stored sessions
    def _get_session_from_db(self) -> Session | None:
        session = _unexpired.first(self.session_key, timezone.now())
        if session is None:
            self._session_key = None
        return session


@Prepared
def _unexpired(key: str, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)
