import re
import socket

import pytest
from allauth.account.models import EmailAddress

from tests.support.team import NEW_PASSWORD, PASSWORD, sign_in, signed_in_as, with_password

RESET, ADDRESS = "/accounts/password/reset/", "ana@example.com"


@pytest.fixture
def mail(settings, mailoutbox):
    settings.EMAIL_HOST = "127.0.0.1"
    return mailoutbox


def link_in(message):
    return re.search(r"http://\S+/accounts/\S+", message.body)[0]


def test_without_a_mail_server_people_are_sent_to_a_manager(reviewer, client, mailoutbox):
    EmailAddress.objects.create(user=with_password(reviewer), email=ADDRESS, verified=True)
    assert "Ask a manager for a reset link" in client.post(RESET, {"email": ADDRESS}).text
    assert (mailoutbox, sign_in("ana").get("/accounts/email/").status_code) == ([], 404)


def test_a_confirmed_address_resets_the_password(reviewer, mail, client):
    ana = sign_in(with_password(reviewer).username)
    ana.post("/accounts/reauthenticate/", {"password": PASSWORD})
    ana.post("/accounts/email/", {"email": ADDRESS, "action_add": ""})
    ana.post(link_in(mail[-1]))
    client.post(RESET, {"email": ADDRESS.upper()})
    client.post(client.get(link_in(mail[-1])).url, {f"password{n}": NEW_PASSWORD for n in (1, 2)})
    assert (signed_in_as(ana), signed_in_as(sign_in("ana", NEW_PASSWORD))) == (None, "ana")


def test_others_get_the_same_answer_and_no_mail(reviewer, colleague, mail, client):
    colleague.user.set_unusable_password()  # as with single sign-on
    colleague.user.save()
    EmailAddress.objects.create(user=with_password(reviewer), email=ADDRESS)
    EmailAddress.objects.create(user=colleague.user, email="ben@example.com", verified=True)
    addresses = (ADDRESS, "ben@example.com", "nobody@example.com")
    assert {client.post(RESET, {"email": each}).url for each in addresses} == {f"{RESET}done/"}
    assert mail == []


def test_a_mail_server_that_is_down_is_logged_not_shown(reviewer, mail, client, settings, caplog):
    EmailAddress.objects.create(user=with_password(reviewer), email=ADDRESS, verified=True)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.EMAIL_PORT = deaf.getsockname()[1]
        assert client.post(RESET, {"email": ADDRESS}).url == f"{RESET}done/"
    assert "ConnectionRefusedError" in caplog.text
