import os
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from reviewqueue.domain.team import tenants
from reviewqueue.management import jobs, server


def port_number(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise ArgumentTypeError("a port is a number from 1 to 65535")
    return int(text)


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise ArgumentTypeError("give a number from 1 up")
    return int(text)


class Command(BaseCommand):
    help = "Migrate the database, then serve the pages and the API and do the background work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=port_number, default=8000)
        parser.add_argument(
            "--workers", type=positive, default=min(os.cpu_count() or 1, 2), help="web processes"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        host, port = options.get("host", "127.0.0.1"), options["port"]
        try:
            address = server.address_of(host, port)
        except OSError as error:
            raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}") from None
        if not os.environ.get("REVIEWQUEUE_URL"):
            self.default_the_url(host, port)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        announce = partial(self.announce, self.prepare())
        with ExitStack() as stack:

            def begin() -> None:
                stack.enter_context(jobs.running())
                connection.close()
                server.once_listening(address, port, announce)

            server.run(address, port, options.get("workers", 1), then=begin)

    def prepare(self) -> list[str]:
        """The last step before serving, with the database ready. Returns what to announce."""
        lines = [f"reviewqueue is at {settings.PUBLIC_URL}"]
        if link := tenants.set_up_link():
            lines += ["Create the first account and tenant with this one-time link:", link]
        return lines

    def announce(self, lines: list[str]) -> None:
        self.stdout.write("\n".join(lines))
        self.stdout.flush()

    def default_the_url(self, host: str, port: int) -> None:
        if host in server.EVERY_ADDRESS:
            self.stderr.write("Set REVIEWQUEUE_URL: until then only loopback names are answered.")
            host = "127.0.0.1"
        host = f"[{host}]" if ":" in host else host
        url = os.environ["REVIEWQUEUE_URL"] = f"http://{host}:{port}"  # for a worker started anew
        settings.PUBLIC_URL, settings.CSRF_TRUSTED_ORIGINS = url, [url]
        settings.ALLOWED_HOSTS.append(host)
