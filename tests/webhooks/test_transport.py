import socket
import ssl
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils.http import http_date

from reviewqueue.domain.webhooks import transport
from reviewqueue.domain.webhooks.transport import Answer
from tests.webhooks.receiver import Receiver


def post(url):
    with closing(transport.Receiver(url)) as client:
        return client.post(b"{}", {})


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_before_any_connection(receiver, settings, scheme, host):
    settings.WEBHOOK_NETWORKS = []

    assert post(f"{scheme}://{host}:{receiver.server_port}/") == Answer(problem="forbidden")
    assert receiver.connections == 0


def test_a_name_is_looked_up_once_and_that_address_is_connected_to(receiver, monkeypatch):
    asked, look_up = [], socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *a, **k: asked.append(host) or look_up(host, *a, **k)
    )

    assert post(f"http://localhost:{receiver.server_port}/in?a=b").accepted
    assert asked == ["localhost", "127.0.0.1"]
    (sent,) = receiver.posts
    assert (sent.headers["host"], sent.path) == (f"localhost:{receiver.server_port}", "/in?a=b")


def test_the_whole_path_is_sent(receiver):
    assert post(f"{receiver.url};key=a%20b?c=d;e#f").accepted
    assert receiver.posts[0].path == "/hook;key=a%20b?c=d;e"


def test_retry_after_may_be_a_date(receiver):
    receiver.status, receiver.headers = 503, {"retry-after": http_date(time.time() + 600)}
    assert post(receiver.url).retry_after == pytest.approx(600, abs=60)


def test_a_redirect_is_not_followed(receiver):
    with Receiver() as elsewhere:
        receiver.status, receiver.headers = 307, {"location": elsewhere.url}
        answer = post(receiver.url)
    assert (answer.status, answer.accepted, elsewhere.connections) == (307, False, 0)


def test_a_proxy_in_the_environment_is_not_used(receiver, monkeypatch):
    with Receiver() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert post(receiver.url).accepted
    assert (proxy.connections, len(receiver.posts)) == (0, 1)


def test_an_answer_that_trickles_for_ever_is_cut_off(receiver, monkeypatch):
    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nslow: ")
        while not receiver.closing.wait(0.02):
            handler.wfile.write(b"z")

    receiver.answer = trickle
    monkeypatch.setattr(transport, "SECONDS", 0.2)
    assert post(receiver.url) == Answer(problem="timeout")


def test_an_endless_body_is_not_read(receiver):
    def flood(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not receiver.closing.is_set():
            handler.wfile.write(b"z" * 4096)

    receiver.answer = flood
    assert post(receiver.url) == Answer(200)


@pytest.mark.parametrize("said", [b"", b"not http\r\n\r\n"])
def test_an_answer_that_is_not_http_is_a_broken_connection(receiver, said):
    receiver.answer = lambda handler: handler.wfile.write(said)
    assert post(receiver.url) == Answer(problem="unreachable")


@pytest.mark.usefixtures("receiver")
def test_a_closed_port_and_an_impossible_name_are_told_apart():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert post(f"http://127.0.0.1:{closed.getsockname()[1]}/").problem == "unreachable"
    # A label this long is refused before any name server is asked.
    assert post(f"https://{'a' * 64}.localhost/").problem == "unknown_host"


@pytest.fixture
def certificate(tmp_path):
    """A file with a key and its self-signed certificate for localhost."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "localhost.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(private + signed.public_bytes(pem))
    transport._tls.cache_clear()
    yield file
    transport._tls.cache_clear()


@pytest.mark.parametrize(
    ("trusted", "host", "expected"),
    [
        (True, "localhost", Answer(204)),
        (True, "127.0.0.1", Answer(problem="tls")),
        (False, "localhost", Answer(problem="tls")),
    ],
)
@pytest.mark.usefixtures("receiver")
def test_a_certificate_must_be_trusted_and_name_the_host(
    certificate, monkeypatch, trusted, host, expected
):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with Receiver(tls) as secure:
        assert post(f"https://{host}:{secure.server_port}/") == expected
