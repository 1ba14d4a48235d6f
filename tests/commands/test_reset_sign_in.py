import pytest
from django.core.management import CommandError

from tests.support import build
from tests.support.team import events, link_in, passwords, run, signed_in_as, with_password


def test_the_operator_can_reset_an_account_of_several_tenants(tenant, outsider, client):
    with_password(build.member(tenant, "oscar"))
    client.post(link_in(run("reset_sign_in", "oscar")[0]), passwords())
    assert signed_in_as(client) == "oscar"
    recorded = [("sign_in_reset", "command line", {"member": "oscar"})]
    assert events(tenant) == events(outsider.tenant) == recorded


def test_an_unknown_account_is_an_error(db):
    with pytest.raises(CommandError, match="no account"):
        run("reset_sign_in", "nobody")
