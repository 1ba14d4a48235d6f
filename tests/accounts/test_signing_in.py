import runpy
from datetime import timedelta

import httpx
import pytest
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.test.utils import CaptureQueriesContext, override_settings
from django.utils import timezone

from reviewqueue.models import User
from reviewqueue.settings import accounts
from reviewqueue.web.accounts.middleware import RENEWED_AT
from tests.support import build
from tests.support.site import Site
from tests.support.team import (
    NEW_PASSWORD,
    PASSWORD,
    errors,
    sign_in,
    signed_in_as,
    with_password,
)

QUICK_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def ana(reviewer):
    return sign_in(with_password(reviewer).username)


def leave_idle(client, minutes):
    """Make the session look as it would after that long without a request."""
    ends, session = Session.objects.get().expire_date, client.session
    session[RENEWED_AT] -= minutes * 60
    session.save()
    Session.objects.update(expire_date=ends - timedelta(minutes=minutes))


def test_signing_in_leads_to_the_only_tenant(ana):
    assert ana.get("/").url == "/t/acme/"


def test_there_is_no_sign_up(db, client):
    typed = {"username": "eve", "password1": PASSWORD, "password2": PASSWORD}
    assert "By invitation" in client.post("/accounts/signup/", typed).text
    assert not User.objects.exists()


def test_the_admin_uses_the_same_sign_in(auditor, client):
    typed = {"username": with_password(auditor).username, "password": PASSWORD}
    assert client.post("/admin/login/", typed).url.startswith("/accounts/login/")
    assert signed_in_as(client) is None


def test_five_wrong_passwords_lock_that_name_alone(reviewer, colleague):
    with_password(reviewer), with_password(colleague)
    for attempt in range(5):
        sign_in("ana", "wrong", REMOTE_ADDR=f"192.0.2.{attempt}")
    assert [signed_in_as(sign_in(name)) for name in ("ana", "ben")] == [None, "ben"]


def fail_to_sign_in(name):
    with override_settings(PASSWORD_HASHERS=QUICK_HASHERS):
        for _ in range(5):
            sign_in(name, "wrong", headers={"Host": "localhost"}, REMOTE_ADDR="192.0.2.1")


def test_failures_in_one_process_count_in_another(site):
    site.run(fail_to_sign_in, name := build.unique("ana"))
    with httpx.Client(base_url=site.url) as browser:
        token = browser.get("/accounts/login/").cookies["csrftoken"]
        typed = {"login": name, "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert "Too many failed login attempts" in browser.post("/accounts/login/", data=typed).text


def test_changing_the_password_ends_other_sessions(ana):
    elsewhere = sign_in("ana")
    typed = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    ana.post("/accounts/password/change/", typed)
    assert (signed_in_as(ana), signed_in_as(elsewhere)) == ("ana", None)
    assert signed_in_as(sign_in("ana", NEW_PASSWORD)) == "ana"


def test_a_weak_new_password_is_refused(ana):
    typed = {"oldpassword": PASSWORD, "password1": "password123", "password2": "password123"}
    assert list(errors(ana.post("/accounts/password/change/", typed))) == ["password1"]
    assert signed_in_as(sign_in("ana")) == "ana"


@pytest.mark.parametrize(("headers", "status"), [({}, 200), ({"X-Background": "true"}, 302)])
def test_activity_keeps_a_session_but_polling_does_not(ana, headers, status):
    ana.get("/t/acme/")
    leave_idle(ana, 119)
    assert ana.get("/t/acme/", headers=headers).status_code == 200
    leave_idle(ana, 2)
    assert ana.get("/t/acme/").status_code == status


def test_a_signed_out_page_gets_401_rather_than_a_redirect(ana):
    Session.objects.update(expire_date=timezone.now())
    assert ana.post("/t/acme/review/", headers={"HX-Request": "true"}).status_code == 401


def test_steady_work_costs_no_session_write_and_no_second_step_query(ana):
    ana.get("/t/acme/review/")
    with CaptureQueriesContext(connection) as queries:
        ana.get("/t/acme/review/")
    ours = [q["sql"] for q in queries if any(t in q["sql"] for t in ("session", "mfa", "cache"))]
    assert [sql.split()[0] for sql in ours] == ["SELECT"]


def test_signing_in_clears_out_expired_sessions(ana):
    Session.objects.update(expire_date=timezone.now())
    sign_in("ana")
    assert Session.objects.count() == 1


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({"IDLE_TIMEOUT": "soon"}, "IDLE_TIMEOUT"),
        ({"OIDC_ISSUER": "https://id.example.com"}, "OIDC_CLIENT_ID"),
        ({"OIDC_ISSUER": "http://id.example.com", "OIDC_CLIENT_ID": "x"}, "OIDC_ISSUER"),
        ({"SMTP_HOST": "mail.example.com"}, "SMTP_FROM"),
        ({"SMTP_PORT": "mail"}, "SMTP_PORT"),
        ({"SMTP_PORT": "65536"}, "SMTP_PORT"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, env, named):
    for name, value in env.items():
        monkeypatch.setenv(f"REVIEWQUEUE_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=f"REVIEWQUEUE_{named}"):
        runpy.run_path(accounts.__file__)


def test_a_wrong_setting_stops_the_server_with_one_line(tmp_path):
    result = Site(tmp_path, REVIEWQUEUE_IDLE_TIMEOUT="soon").command("migrate")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "REVIEWQUEUE_IDLE_TIMEOUT" in result.stderr
