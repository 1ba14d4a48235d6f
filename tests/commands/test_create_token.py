from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from reviewqueue.domain.team import tokens
from reviewqueue.models import Token
from tests.support import build
from tests.support.team import run


def created(*arguments):
    out, err = run("create_token", *arguments)
    return tokens.authenticate(out.removesuffix("\n")), err


def test_the_token_alone_is_printed_and_can_only_submit(tenant, other_tenant):
    token, err = created("acme")
    assert (token.name, token.scopes, token.expires_at, err) == ("default", ["submit"], None, "")
    assert list(tokens.reach(token)) == [tenant]


def test_tenants_and_scopes_repeat(tenant, other_tenant):
    token, _ = created("acme", "globex", "--scope=read", "--scope=decide", "--name=terminal")
    assert (token.name, token.scopes) == ("terminal", ["decide", "read"])
    assert set(tokens.reach(token)) == {tenant, other_tenant}


def test_all_tenants_includes_later_ones(tenant):
    token, _ = created("--all-tenants")
    later = build.tenant("later")
    assert set(tokens.reach(token)) == {tenant, later}


def test_submit_with_decide_is_warned_of(tenant):
    _, err = created("acme", "--scope=submit", "--scope=decide")
    assert "can approve its own work" in err


def test_it_can_expire(tenant):
    token, _ = created("acme", "--expires=1h")
    assert timedelta(minutes=59) < token.expires_at - timezone.now() <= timedelta(hours=1)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "all-tenants"),
        (["acme", "--all-tenants"], "not both"),
        (["acme", "nowhere"], "no tenant"),
        (["acme", "--scope=admin"], "scope"),
        (["acme", "--name= "], "name"),
        (["acme", f"--name={'n' * 201}"], "name"),
        (["acme", "--expires=0"], "expires"),
    ],
)
def test_a_wrong_value_is_named_and_creates_nothing(tenant, arguments, named):
    with pytest.raises(CommandError, match=named):
        run("create_token", *arguments)
    assert not Token.objects.exists()
