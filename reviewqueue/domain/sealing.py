"""Secrets that must be read back, encrypted so that a copy of the database gives none away."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


class KeyChanged(Exception):
    """It was sealed under another secret key than the server has now."""


def seal(purpose: str, text: str) -> str:
    return _cipher(purpose).encrypt(text.encode()).decode()


def unseal(purpose: str, sealed: str) -> str:
    try:
        return _cipher(purpose).decrypt(sealed).decode()
    except InvalidToken:
        raise KeyChanged from None


def _cipher(purpose: str) -> Fernet:
    key = salted_hmac(f"reviewqueue.{purpose}", "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
