"""The line that a chat agent shows while conflicts in its memory wait for a person."""

from reviewqueue_client.connection import Connection
from reviewqueue_client.errors import Unavailable

_TIMEOUT = 5.0


def pending_banner(
    url: str | None = None,
    token: str | None = None,
    *,
    tenant_id: str | None = None,
    agent_id: str | None = None,
) -> str:
    """Count the pending subject lines, in words. With none, the banner is empty."""
    # A chat must not stall or end over its banner, so there is one short try and no error.
    with Connection(url, token, patience=0, timeout=_TIMEOUT) as connection:
        try:
            tenants = connection.request(
                "GET", "/tenants", params={"tenant_id": tenant_id, "agent_id": agent_id}
            )
        except Unavailable:
            return "[Could not check for unresolved conflicts: the review server is not answering.]"
    count = sum(tenant["pending_adjudications"] for tenant in tenants["items"])
    return f"[{count} unresolved conflict(s) pending. Type /review to resolve.]" if count else ""
