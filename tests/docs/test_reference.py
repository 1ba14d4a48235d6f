"""The manual's tables against the code: neither has anything that the other lacks."""

import os
import re
import subprocess
import sys

import click
from django.core.management import BaseCommand, get_commands, load_command_class
from django.urls import reverse

from reviewqueue.api.root import api
from reviewqueue.domain import refusals
from reviewqueue.domain.transitions import TRANSITIONS
from reviewqueue.models import Topic
from reviewqueue_client.cli import main as client
from tests.docs import manual

# Prints each variable that loading the settings asks the environment for.
READ_THE_SETTINGS = """
import os

class Watched(dict):
    def get(self, name, default=None):
        print(name)
        return super().get(name, default)

os.environ = Watched(os.environ)
import reviewqueue.settings
"""


def rows(page, start, end):
    """The cells of the table rows between two headings."""
    section = manual.text(page).partition(f"# {start}\n")[2].partition(f"# {end}\n")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]


def quoted(cells):
    return [each for cell in cells for each in re.findall(r"`(.+?)`", cell)]


def synopses(start, end):
    """Each command's options, by its name."""
    found = quoted(row[0] for row in rows("reference.md", start, end))
    return {
        re.match(r"[a-z_ -]+", each)[0].strip(): set(re.findall(r"--[\w-]+", each))
        for each in found
    }


def options(command):
    parser = command.create_parser("reviewqueue", "")
    return set(re.findall(r"--[\w-]+", parser.format_usage()))


def client_commands(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from client_commands(command, f"{name} ")
        else:
            given = {each for parameter in command.params for each in parameter.opts}
            yield prefix + name, {each for each in given if each.startswith("--")}


def test_the_reference_has_every_command_and_option():
    ours = [name for name, app in get_commands().items() if app == "reviewqueue"]
    common = options(BaseCommand())
    real = {name: options(load_command_class("reviewqueue", name)) - common for name in ours}

    assert synopses("Commands", "import_items") == real | {"migrate": set()}  # its are Django's


def test_the_reference_has_every_command_and_option_of_the_client():
    assert synopses("The client's commands", "Settings") == dict(client_commands(client))


def test_the_reference_has_every_setting(tmp_path):
    on = {"OIDC_ISSUER": "https://id.example.com", "OIDC_CLIENT_ID": "x", "DATA_DIR": str(tmp_path)}
    env = os.environ | {f"REVIEWQUEUE_{name}": value for name, value in on.items()}
    command = [sys.executable, "-c", READ_THE_SETTINGS]
    asked = subprocess.check_output(command, cwd=manual.ROOT, env=env, text=True).split()

    read = {name for name in asked if name.startswith(("REVIEWQUEUE_", "DATABASE_"))}
    listed = set(quoted(row[0] for row in rows("reference.md", "Settings", "Limits")))
    assert listed == read | {"SSL_CERT_FILE"}  # which OpenSSL reads


def test_the_state_table_is_the_codes():
    table = rows("reference.md", "States", "Deadlines")[2:]
    listed = {
        action.strip(" `"): (set(sources.replace(",", "").split()), to.strip())
        for _, sources, action, to, _ in table
    }

    assert listed == {name: (set(each.sources), each.target) for name, each in TRANSITIONS.items()}


def test_the_api_page_has_every_call():
    listed, method = set(), None
    for call in quoted(row[0] for row in rows("api.md", "The HTTP API", "What a token sees")):
        *named, path = call.partition("?")[0].split()
        method = named[0].lower() if named else method
        listed.add((method, "/api/v1" + re.sub(r"{.*?}", "{}", path)))

    paths = api.get_openapi_schema()["paths"]
    assert listed == {(m, re.sub(r"{.*?}", "{}", path)) for path in paths for m in paths[path]}


def test_the_api_page_has_every_refusal():
    listed = quoted(row[1] for row in rows("api.md", "Errors", "Writing a bridge"))
    kinds = [each for each in vars(refusals).values() if isinstance(each, type)]

    assert {each.code for each in kinds if hasattr(each, "code")} - set(listed) == set()


def test_the_webhooks_page_has_every_event():
    listed = quoted(row[0] for row in rows("webhooks.md", "Receiving webhooks", "Delivery"))

    assert {*listed, Topic.TEST} == set(Topic)


def test_the_redirect_uri_is_the_one_that_single_sign_on_uses():
    assert f"`{reverse('openid_connect_callback', args=['sso'])}`" in manual.text("team.md")
