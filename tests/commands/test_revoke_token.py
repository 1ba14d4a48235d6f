import pytest
from django.core.management import CommandError

from reviewqueue.domain.team import tokens
from tests.support import build
from tests.support.team import events, run


def test_the_operator_lists_tokens_and_revokes_one_everywhere(tenant, other_tenant):
    secret = build.token(None, name="fleet")
    number, *described = run("revoke_token")[0].split()
    assert described == ["fleet", "submit", "*"]
    run("revoke_token", number)
    assert tokens.authenticate(secret) is None
    assert [events(each)[-1][0] for each in (tenant, other_tenant)] == ["token_revoked"] * 2
    assert run("revoke_token")[0] == ""


def test_an_unknown_number_is_an_error(db):
    with pytest.raises(CommandError, match="no token"):
        run("revoke_token", str(2**70))
