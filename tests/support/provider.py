"""An OpenID Connect provider on loopback, which insists on PKCE and the client's secret.

Its sign-in page is on another origin than its issuer, as many real ones are.
"""

import hashlib
import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "reviewqueue", "client secret"


class Provider(ThreadingHTTPServer):
    """Vouches for whoever `claims` describes. `token_claims` overrides those of the ID token."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.claims, self.token_claims, self.grants, self.down = {}, {}, {}, False
        self.env = {
            "REVIEWQUEUE_OIDC_ISSUER": self.issuer,
            "REVIEWQUEUE_OIDC_CLIENT_ID": CLIENT_ID,
            "REVIEWQUEUE_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "REVIEWQUEUE_OIDC_NAME": "Example ID",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if provider.down:
            self.answer(503, {})
        elif url.path == "/.well-known/openid-configuration":
            names = ("token_endpoint", "userinfo_endpoint", "jwks_uri")
            endpoints = {name: f"{provider.issuer}/{name}" for name in names}
            endpoints["authorization_endpoint"] = (
                f"http://localhost:{provider.server_port}/authorize"
            )
            self.answer(200, {"issuer": provider.issuer, **endpoints})
        elif url.path == "/authorize":
            code = secrets.token_hex()
            provider.grants[code] = query
            back = urlencode({"code": code, "state": query["state"]})
            self.answer(302, {}, Location=f"{query['redirect_uri']}?{back}")
        elif url.path == "/userinfo_endpoint":
            self.answer(200, provider.claims)
        else:
            self.answer(404, {})

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = provider.grants.pop(form["code"], {})
        proof = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        challenge = urlsafe_b64encode(proof).rstrip(b"=").decode()
        if (challenge, CLIENT_SECRET) != (asked.get("code_challenge"), form.get("client_secret")):
            self.answer(400, {"error": "invalid_grant"})
            return
        claims = {"iss": provider.issuer, "aud": CLIENT_ID, "exp": int(time.time()) + 60}
        token = jwt.encode(claims | provider.claims | provider.token_claims, provider.key, "RS256")
        self.answer(200, {"access_token": "access", "token_type": "Bearer", "id_token": token})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
