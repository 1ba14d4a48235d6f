"""A loopback proxy in front of the test server, which can lose responses or answer in its place."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    body: bytes


class Proxy(ThreadingHTTPServer):
    """`before(request)` may return (status, headers) to answer with. `drops(request)` loses the
    response after the server has acted, and `cuts(request)` its last byte."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=upstream, timeout=60, verify=False)  # plain HTTP
        self.seen = []
        self.dropped = []
        self.before = lambda request: None
        self.drops = self.cuts = lambda request: False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def lose_every_first_response(self):
        self.drops = lambda request: self.seen.count(request) % 2 == 1

    def once_before(self, ending, act):
        """Let something happen just ahead of the first request whose path ends so."""

        def before(request):
            if request.path.endswith(ending):
                self.before = lambda request: None
                act()

        self.before = before

    def server_close(self):
        self.shutdown()
        super().server_close()
        self.upstream.close()


class Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Seen(self.command, self.path.partition("?")[0], body)
        self.server.seen.append(request)
        if answer := self.server.before(request):
            self.answer(*answer, b"<html>Not the review server</html>")
            return
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        response = self.server.upstream.request(
            self.command, self.path, headers=headers, content=body
        )
        if self.server.drops(request):
            self.server.dropped.append(request)
            return
        passed = {"content-type", "idempotent-replayed", "retry-after"} & response.headers.keys()
        self.answer(
            response.status_code,
            {name: response.headers[name] for name in passed},
            response.content[:-1] if self.server.cuts(request) else response.content,
        )

    do_GET = do_POST = relay  # noqa: N815

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
