"""Which addresses a manager's webhook may make the server connect to."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
# `is_global` lets these through: protocol assignments, and Azure's host services.
NOT_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


def permitted(address: Address, allowed: Iterable[Network], *, encrypted: bool) -> bool:
    """A public address over TLS, or any address in one of the operator's networks."""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return any(address in network for network in allowed) or (encrypted and _public(address))


def _public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        special = address.is_multicast or any(address in network for network in NOT_PUBLIC)
        return address.is_global and not special
    if address in NAT64:  # a gateway connects to the IPv4 address at its end
        return _public(IPv4Address(address.packed[-4:]))
    return address in GLOBAL_UNICAST and address.is_global and not address.sixtofour
