import time

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse

from reviewqueue.web.middleware import Handler

RENEWED_AT = "renewed_at"


def sign_out_when_idle(get_response: Handler) -> Handler:
    """A session expires a fixed time after it was last saved, so save it while its owner works.

    Not on every request, which would add a write to each decision; and not for a page's own
    polling, which goes on after its reader has left.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        session, now = request.session, int(time.time())
        if request.headers.get("X-Background") != "true" and SESSION_KEY in session:
            every = min(60, settings.SESSION_COOKIE_AGE // 10)
            if now - session.get(RENEWED_AT, 0) >= every:
                session[RENEWED_AT] = now
        return get_response(request)

    return middleware
