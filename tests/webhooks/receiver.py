"""An HTTP server on loopback that keeps what is posted to it."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook


@dataclass(frozen=True)
class Post:
    path: str
    headers: dict
    body: bytes
    port: int  # the sender's, which tells connections apart

    @property
    def json(self):
        return json.loads(self.body)

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """Set `status` and `headers` to change its answer, or `answer` to write one by hand."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.posts, self.connections = [], 0
        self.status, self.headers, self.answer = 204, {}, None
        self.closing = threading.Event()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/hook"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):  # the sender gave up, or was killed
            super().handle()

    def do_POST(self):
        server, length = self.server, int(self.headers["content-length"])
        if len(body := self.rfile.read(length)) < length:
            return
        server.posts.append(Post(self.path, dict(self.headers), body, self.client_address[1]))
        if server.answer:
            server.answer(self)
            self.close_connection = True
            return
        self.send_response(server.status)
        for name, value in {"content-length": "0", **server.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
