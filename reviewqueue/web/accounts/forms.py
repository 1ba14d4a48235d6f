"""What the one-time links' pages post."""

from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.forms import ResetPasswordForm
from allauth.account.models import EmailAddress
from django import forms
from django.http import HttpRequest
from django.utils.text import slugify

from reviewqueue.domain.team import accounts
from reviewqueue.models import User
from reviewqueue.web.refusing import DomainForm


def _password(label: str, **kwargs: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, strip=False, widget=widget, **kwargs)


class PasswordForm(DomainForm):
    password = _password("Password", help_text="At least 10 characters, and not a common one.")
    again = _password("Password again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class NewAccountForm(PasswordForm):
    field_order = ["username"]

    username = forms.CharField(
        help_text="Your decisions are recorded under it, for good.",
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}),
    )


class FreshStartForm(PasswordForm):
    field_order = ["current"]

    current = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.fields["password"].label = "New password"
        self.fields["again"].label = "New password again"

    def clean_current(self) -> None:
        """Through allauth, which throttles it as it does a sign-in."""
        if not get_adapter().reauthenticate(self.request.user, self.cleaned_data["current"]):
            raise forms.ValidationError("This is not the account's password.")


class TenantForm(DomainForm):
    name = forms.CharField(label="Tenant name", help_text="Your team, product or customer.")
    slug = forms.CharField(
        label="Short name",
        required=False,
        help_text="For addresses and commands; it cannot change. Made from the name if left empty.",
    )

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:50]
        if not slug and "name" in self.cleaned_data:
            raise forms.ValidationError("Give one in Latin letters, digits and hyphens.")
        return slug


class SetUpForm(TenantForm, NewAccountForm):
    pass


class AppointForm(DomainForm):
    manager = forms.CharField(
        label="First manager",
        required=False,
        help_text="An existing username, which may be yours. Leave it empty to get a link to send.",
    )

    def clean_manager(self) -> User | None:
        username = self.cleaned_data["manager"]
        user = accounts.find(username)
        if username and not (user and user.is_active):
            raise forms.ValidationError("Nobody has this username.")
        return user


class NewTenantForm(AppointForm, TenantForm):
    field_order = ["name", "slug", "public_id"]

    public_id = forms.CharField(
        label="Tenant id",
        required=False,
        help_text="The tenant_id that programs send. The short name if left empty.",
    )


class ResetByMailForm(ResetPasswordForm):  # type: ignore[misc]
    users: list[User]

    def clean_email(self) -> str:
        """An unconfirmed address may be a stranger's; single sign-on must not gain a password."""
        email: str = super().clean_email()
        confirmed = EmailAddress.objects.filter(email=email, verified=True, user__in=self.users)
        self.users = [each.user for each in confirmed if each.user.has_usable_password()]
        return email
