"""The way to the nodes: a load balancer that loses responses, a webhook receiver, and a chat."""

import sys
from datetime import UTC, datetime
from random import Random

import httpx
from standardwebhooks import Webhook

from tests.sdk.proxy import Proxy
from tests.soak.journal import TENANTS
from tests.webhooks.receiver import Receiver

LOSS = 0.05


class Lossy(httpx.HTTPTransport):
    """Sends each request to any node. Some answers are thrown away after the server has acted."""

    def __init__(self, ports, seed):
        # A connection for each request, so that every worker gets some.
        super().__init__(verify=False, limits=httpx.Limits(max_keepalive_connections=0))
        self.ports, self.random, self.dropped = ports, Random(f"{seed} network"), 0

    def handle_request(self, request):
        request.url = request.url.copy_with(port=self.random.choice(self.ports))
        response = super().handle_request(request)
        if self.random.random() < LOSS:
            response.close()
            self.dropped += 1
            raise httpx.ReadError("the response was dropped")
        return response


class Gateway(Proxy):
    """The same network, for other processes."""

    def __init__(self, network):
        super().__init__("http://127.0.0.1")
        self.upstream = httpx.Client(base_url="http://127.0.0.1", transport=network, timeout=60)

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), httpx.TransportError | ConnectionError):
            super().handle_error(request, address)


class Chat(Receiver):
    """Takes notifications, on a channel for each tenant."""

    def __init__(self):
        super().__init__()
        self.status = 200
        address = f"json://127.0.0.1:{self.server_port}"
        self.channels = " ".join(f"{slug}={address}/{slug}" for slug in TENANTS)

    def messages(self):
        return [(post.path.strip("/"), f"{post.headers} {post.json}") for post in self.posts]


class Hook(Receiver):
    def __init__(self):
        super().__init__()
        self.secret, self.unanswered = "", set()

    def messages(self):
        """Each post's id, and its payload if it was signed. `verify` would find most too old."""
        for post in self.posts:
            message, sent = post.headers["webhook-id"], int(post.headers["webhook-timestamp"])
            signature = Webhook(self.secret).sign(
                message, datetime.fromtimestamp(sent, UTC), post.body.decode()
            )
            yield message, post.json if signature == post.headers["webhook-signature"] else None

    def drop_an_answer(self):
        self.answer = self._hang_up

    def _hang_up(self, handler):
        # Never twice on one message, whose third attempt would be five minutes away.
        if (message := handler.headers["webhook-id"]) in self.unanswered:
            handler.send_response(204)
            handler.end_headers()
        else:
            self.unanswered.add(message)
            self.answer = None
