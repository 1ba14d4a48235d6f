"""The application, told what a proxy in front of it has hidden."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewqueue.settings")
_django = get_wsgi_application()
_public = urlsplit(settings.PUBLIC_URL)


def _at_the_public_url(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Behind TLS the address is known, so no link or redirect depends on what a proxy passes on."""
    if _public.scheme == "https":
        environ["wsgi.url_scheme"], environ["HTTP_HOST"] = _public.scheme, _public.netloc
    if "CONTENT_TYPE" in environ:  # all is UTF-8, and Django would decode even the query by this
        environ["CONTENT_TYPE"] = re.sub(
            r"(?i);\s*charset\*?\s*=[^;]*", "", environ["CONTENT_TYPE"]
        )
    return _django(environ, start_response)


application = wrap_wsgi_with_proxy_headers(_at_the_public_url, settings.TRUSTED_PROXIES)
