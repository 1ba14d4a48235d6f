"""Django settings. Operators set environment variables; docs/reference.md lists them."""

import ipaddress
import os
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from reviewqueue import installation
from reviewqueue.settings.accounts import *  # noqa: F403
from reviewqueue.settings.accounts import _env, _number
from reviewqueue.settings.outgoing import *  # noqa: F403

django_stubs_ext.monkeypatch()  # lets ModelAdmin[Item] and the like be written at run time

SECRET_KEY = installation.secret_key()
DATABASES = {"default": installation.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

PUBLIC_URL = (os.environ.get("REVIEWQUEUE_URL") or "http://127.0.0.1:8000").rstrip("/")
_url = urlsplit(PUBLIC_URL)
if _url.scheme not in {"http", "https"} or not _url.hostname or _url.path:
    raise ImproperlyConfigured("REVIEWQUEUE_URL must look like https://review.example.com.")
ALLOWED_HOSTS = [_url.hostname, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_FAILURE_VIEW = "reviewqueue.web.errors.csrf_failure"

# The server speaks no TLS itself, so an https address means that a proxy stands in front.
_behind_tls = _url.scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _behind_tls
# Safe from anyone: it can only turn wsgi.py's "https" into a redirect.
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _behind_tls else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _behind_tls else 0
# HSTS for subdomains and browsers' preload lists binds other sites: the domain's owner decides.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
_proxies = _env("TRUSTED_PROXIES", "127.0.0.1 ::1 ::ffff:127.0.0.1" if _behind_tls else "")
try:
    TRUSTED_PROXIES = [str(ipaddress.ip_network(n)) for n in _proxies.replace(",", " ").split()]
except ValueError as error:
    raise ImproperlyConfigured(f"REVIEWQUEUE_TRUSTED_PROXIES: {error}.") from None

METRICS_TOKEN = _env("METRICS_TOKEN").strip()
RATE_LIMIT = _number("RATE_LIMIT", 1000)  # requests a second, for one token in one process
if not RATE_LIMIT:
    raise ImproperlyConfigured("REVIEWQUEUE_RATE_LIMIT must be at least 1.")
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

INSTALLED_APPS = [
    "reviewqueue",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "ninja",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "reviewqueue.web.middleware.log_request",
    "reviewqueue.web.middleware.never_store",
    "csp.middleware.CSPMiddleware",
    "reviewqueue.web.middleware.bound_bodies",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "reviewqueue.web.middleware.refuse_nul",
    "allauth.account.middleware.AccountMiddleware",
    "reviewqueue.web.accounts.middleware.sign_out_when_idle",
]
SESSION_ENGINE = "reviewqueue.web.sessions"
ROOT_URLCONF = "reviewqueue.urls"
WSGI_APPLICATION = "reviewqueue.wsgi.application"
USE_I18N = False
TIME_ZONE = "UTC"

# A wheel holds templates/ and static/ inside the app; a checkout holds them beside it.
_checkout = Path(__file__).parents[2]
_in_checkout = (_checkout / "manage.py").exists()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_checkout / "templates"] if _in_checkout else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["template_partials.templatetags.partials", "reviewqueue.web.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_checkout / "static"] if _in_checkout else []
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step

_level = _env("LOG_LEVEL", "warning").upper()
if _level not in {"INFO", "WARNING", "ERROR"}:
    raise ImproperlyConfigured("REVIEWQUEUE_LOG_LEVEL must be info, warning or error.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"class": "reviewqueue.logs.JSONFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "ERROR"},
    "loggers": {
        "reviewqueue": {"level": _level},
        "django": {"handlers": [], "level": "ERROR"},
        "psycopg": {"level": "ERROR"},  # its warnings only repeat an outage's own record
        # These quote paths and headers. web.errors reports the same failures without them.
        "django.request": {"level": "CRITICAL"},
        "django.security": {"level": "CRITICAL"},
    },
}
