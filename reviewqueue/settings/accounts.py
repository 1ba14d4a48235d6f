"""Settings for signing in. docs/reference.md lists the environment variables."""

import os
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from reviewqueue.domain import durations


def _env(name: str, default: str = "") -> str:
    return os.environ.get(f"REVIEWQUEUE_{name}") or default


def _number(name: str, default: int) -> int:
    if not (text := _env(name, str(default))).isdecimal():
        raise ImproperlyConfigured(f"REVIEWQUEUE_{name} must be a whole number.")
    return int(text)


def _idle_seconds() -> int:
    try:
        idle = durations.parse(_env("IDLE_TIMEOUT", "2h"))
    except ValueError as error:
        raise ImproperlyConfigured(f"REVIEWQUEUE_IDLE_TIMEOUT: {error}.") from None
    if idle < timedelta(minutes=1):
        raise ImproperlyConfigured("REVIEWQUEUE_IDLE_TIMEOUT must be at least 1m.")
    return int(idle.total_seconds())


def _identity_providers() -> list[dict[str, Any]]:
    issuer, client_id = _env("OIDC_ISSUER").rstrip("/"), _env("OIDC_CLIENT_ID")
    if not (issuer or client_id):
        return []
    if not (issuer and client_id):
        raise ImproperlyConfigured(
            "Set both REVIEWQUEUE_OIDC_ISSUER and REVIEWQUEUE_OIDC_CLIENT_ID."
        )
    # Only TLS vouches for the provider's answers, so plain HTTP must not leave the machine.
    url = urlsplit(issuer)
    on_loopback = url.scheme == "http" and url.hostname in {"localhost", "127.0.0.1", "::1"}
    if url.scheme != "https" and not on_loopback:
        raise ImproperlyConfigured("REVIEWQUEUE_OIDC_ISSUER must be an https:// URL.")
    provider = {
        "provider_id": "sso",
        "name": _env("OIDC_NAME", "single sign-on"),
        "client_id": client_id,
        "secret": _env("OIDC_CLIENT_SECRET"),
        "settings": {"server_url": issuer, "oauth_pkce_enabled": True},
    }
    return [provider]


AUTH_USER_MODEL = "reviewqueue.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
SESSION_COOKIE_AGE = _idle_seconds()  # from the last activity: see web.accounts.middleware

# Throttling counts here. A full cache forgets live counts, hence the high limit.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "reviewqueue_cacheentry",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}

ACCOUNT_ADAPTER = "reviewqueue.web.accounts.adapters.AccountAdapter"
ACCOUNT_SIGNUP_ENABLED = False
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if _env("URL").startswith("https:") else "http"
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]

# An email address does one thing here: once confirmed, it receives password reset links.
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[reviewqueue] "
ACCOUNT_FORMS = {"reset_password": "reviewqueue.web.accounts.forms.ResetByMailForm"}
PASSWORD_RESET_TIMEOUT = 3600
EMAIL_HOST = _env("SMTP_HOST")
EMAIL_PORT = _number("SMTP_PORT", 587)
EMAIL_HOST_USER = _env("SMTP_USER")
EMAIL_HOST_PASSWORD = _env("SMTP_PASSWORD")
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = _env("SMTP_FROM", EMAIL_HOST_USER)
_security = _env("SMTP_SECURITY", "starttls")
EMAIL_USE_TLS, EMAIL_USE_SSL = _security == "starttls", _security == "tls"
if _security not in {"starttls", "tls", "none"}:
    raise ImproperlyConfigured("REVIEWQUEUE_SMTP_SECURITY must be starttls, tls or none.")
if not 0 < EMAIL_PORT < 2**16:
    raise ImproperlyConfigured("REVIEWQUEUE_SMTP_PORT must be from 1 to 65535.")
if EMAIL_HOST and "@" not in DEFAULT_FROM_EMAIL:
    raise ImproperlyConfigured("Set REVIEWQUEUE_SMTP_FROM to the address that mail comes from.")

MFA_ADAPTER = "reviewqueue.web.accounts.adapters.MFAAdapter"
MFA_TOTP_ISSUER = "reviewqueue"
MFA_TOTP_TOLERANCE = 1  # a code typed as it changes still works
MFA_ALLOW_UNVERIFIED_EMAIL = True

SOCIALACCOUNT_ADAPTER = "reviewqueue.web.accounts.adapters.SingleSignOnAdapter"
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": _identity_providers()}}
