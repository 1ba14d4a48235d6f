"""The `reviewqueue-client` command: only a list of commands, each defined beside its work."""

import click

from reviewqueue_client import director_ai, terminal, verifying
from reviewqueue_client.mempill.command import command as mempill_command


@click.group()
@click.version_option(package_name="reviewqueue-client")
def main() -> None:
    """Work with the server at REVIEWQUEUE_URL, using the token in REVIEWQUEUE_TOKEN."""


@main.group()
def bridge() -> None:
    """Mirror an engine's file to the server, and apply what people decide."""


bridge.add_command(director_ai.command)
bridge.add_command(mempill_command, "mempill")
main.add_command(terminal.command)
main.add_command(verifying.command)
