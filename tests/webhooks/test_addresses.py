"""A pure function: nothing here opens a socket."""

from ipaddress import ip_address, ip_network

import pytest

from reviewqueue.domain.webhooks.addresses import permitted

INTERNAL = """
    0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 169.254.169.254
    168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 2001:db8::1 2001::1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::
"""
PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::93.184.216.34"]


@pytest.mark.parametrize("address", INTERNAL.split())
def test_an_internal_address_is_refused_however_it_is_written(address):
    assert not permitted(ip_address(address), [], encrypted=True)


@pytest.mark.parametrize("address", PUBLIC)
def test_a_public_address_is_permitted_over_tls_only(address):
    assert permitted(ip_address(address), [], encrypted=True)
    assert not permitted(ip_address(address), [], encrypted=False)


def test_the_operator_opens_only_the_networks_listed():
    allowed = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]
    tried = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "10.2.0.1", "127.0.0.1"]
    found = [each for each in tried if permitted(ip_address(each), allowed, encrypted=False)]
    assert found == tried[:3]
