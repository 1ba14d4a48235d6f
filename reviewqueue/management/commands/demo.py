import secrets
import shlex
import sys
from argparse import ArgumentParser

from django.conf import settings
from django.core.management import CommandError
from django.urls import reverse

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.team import tokens
from reviewqueue.management import demo
from reviewqueue.management.commands import serve
from reviewqueue.models import Tenant

PROGRAM = (
    "from reviewqueue_client import HumanReviewQueue as Q; "
    'print(Q("{url}", "{token}").review(candidate_text="Hello from your program!", '
    'evidence_refs=["demo://hello"], priority="critical", timeout=600).text)'
)


class Command(serve.Command):
    help = "Serve sample work on loopback, from a temporary folder that is deleted afterwards."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=serve.port_number, default=8000)

    def prepare(self) -> list[str]:
        if Tenant.objects.exists():
            raise CommandError("The demo needs an empty database. Run it as `reviewqueue demo`.")
        password = secrets.token_hex(6)
        tenant = demo.load(password)
        program = PROGRAM.format(url=settings.PUBLIC_URL, token=tokens.issue([tenant], by=OPERATOR))
        return [
            f"The demo is at {settings.PUBLIC_URL}{reverse('review', args=[tenant.slug])}",
            "",
            f"Sign in with the password {password} as",
            *(f"  {name:<8}{who}" for name, who in demo.PEOPLE.items()),
            "",
            f"This program waits until you press y on its case in {tenant.name}:",
            f"  {shlex.join([sys.executable, '-c', program])}",
            "",
            "Ctrl-C stops the demo and deletes its data.",
        ]
