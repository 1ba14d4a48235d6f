"""Where django-allauth's defaults are not ours."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from reviewqueue.domain import sealing
from reviewqueue.models import User

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def login(self, request: HttpRequest, user: User) -> None:
        request.session.clear_expired()  # so that no cron job has to
        super().login(request, user)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Someone who has only single sign-on has nothing to confirm with."""
        can_confirm = bool(self.get_reauthentication_methods(context.request.user))
        return can_confirm and super().is_reauthentication_required(app=app, **kwargs)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """An error page would tell a stranger that the address has an account."""
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            logger.error("The mail server did not take a message: %s", type(error).__name__)


class MFAAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts authenticators' secrets, so that a copy of the database cannot make codes."""

    def encrypt(self, text: str) -> str:
        return sealing.seal("authenticators", text)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return sealing.unseal("authenticators", encrypted_text)
        except sealing.KeyChanged:
            raise ValidationError(
                "The server's secret key has changed, so it cannot check your codes. "
                "Ask for a reset link."
            ) from None


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Someone new to us gets a new account, which opens no tenant until they are invited."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return User.objects.exists()  # the first account is the set-up link's to make

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Forget the provider's email address, so that it can never match another account."""
        sociallogin.email_addresses = []
        if not sociallogin.is_existing:
            sociallogin.user.username = sociallogin.user.username or sociallogin.user.email
            sociallogin.user.email = ""

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **_: Any
    ) -> None:
        if exception:  # its message may quote a code or a token
            logger.error("Single sign-on failed: %s", type(exception).__name__)
