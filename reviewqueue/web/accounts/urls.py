from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from django.urls import include, path

from reviewqueue.web.accounts import links, second_step, signing_in, superusers

urlpatterns = [
    path("set-up/<slug:secret>/", links.set_up, name="set_up"),
    path("join/<slug:secret>/", links.join, name="join"),
    path("reset/<slug:secret>/", links.reset, name="reset"),
    path("tenants/new/", superusers.new_tenant, name="new_tenant"),
    path("tenants/<slug:slug>/appoint/", superusers.appoint, name="appoint"),
    # These come first, to take the place of allauth's own.
    path("accounts/password/reset/", signing_in.reset_password),
    path("accounts/password/set/", signing_in.no_password),
    path("accounts/email/", signing_in.email),
    path("accounts/oidc/<provider_id>/login/", signing_in.single_sign_on),
    path("accounts/2fa/recovery-codes/", second_step.guarding(codes.view_recovery_codes)),
    path(
        "accounts/2fa/recovery-codes/download/", second_step.guarding(codes.download_recovery_codes)
    ),
    path(
        "accounts/2fa/recovery-codes/generate/", second_step.guarding(codes.generate_recovery_codes)
    ),
    path("accounts/2fa/totp/deactivate/", second_step.guarding(totp.deactivate_totp)),
    path("accounts/", include("allauth.urls")),
]
