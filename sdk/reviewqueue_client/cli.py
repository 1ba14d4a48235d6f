"""The `reviewqueue-client` command: its arguments, and how it fails."""

import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from reviewqueue_client import verifying
from reviewqueue_client.bridging import Bridge
from reviewqueue_client.director_ai import DirectorAIBridge
from reviewqueue_client.display import visible
from reviewqueue_client.errors import ReviewQueueError
from reviewqueue_client.mempill import MempillBridge
from reviewqueue_client.terminal import review_loop

F = TypeVar("F", bound=Callable[..., Any])

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_url_option = click.option(
    "--url", help="The server. Default: REVIEWQUEUE_URL. The token is REVIEWQUEUE_TOKEN."
)


class _OneLineErrors(click.Group):
    """Turns this package's errors into a line on standard error and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReviewQueueError as error:
            raise click.ClickException(visible(str(error))) from None


def _bridge_options(command: F) -> F:
    command = click.option("--name", help="What the dashboard calls this bridge.")(command)
    command = click.option("--once", is_flag=True, help="Make one full pass and exit.")(command)
    return _url_option(command)


@click.group(cls=_OneLineErrors)
@click.version_option(package_name="reviewqueue-client")
def main() -> None:
    """Work with the server at REVIEWQUEUE_URL, using the token in REVIEWQUEUE_TOKEN."""


@main.group()
def bridge() -> None:
    """Mirror an engine's file to the server, and apply what people decide."""


@bridge.command("director-ai")
@click.argument("db_file", type=click.Path(path_type=Path))
@click.option("--tenant", help="The tenant of cases that name none.")
@_bridge_options
def director_ai(
    db_file: Path, tenant: str | None, url: str | None, once: bool, name: str | None
) -> None:
    """Mirror the pending cases of a director-ai review.db, and write decisions back."""
    _run(DirectorAIBridge(db_file, url=url, tenant_id=tenant, name=name), once=once)


@bridge.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--tenant", help="Whose conflicts these are. Default: the token's only tenant.")
@_bridge_options
def mempill(path: Path, tenant: str | None, url: str | None, once: bool, name: str | None) -> None:
    """Take the conflicts in a mempill file, or a folder of them, to review, and apply verdicts."""
    _run(MempillBridge(path, url=url, tenant_id=tenant, name=name), once=once)


@main.command()
@_url_option
@click.option("--reviewer", help="The name recorded with each decision. Default: your login.")
@click.option("--tenant", help="Only this tenant's items.")
@click.option("--agent", help="Only this agent's conflicts.")
def review(url: str | None, reviewer: str | None, tenant: str | None, agent: str | None) -> None:
    """Decide pending items here, with a token that has read and decide."""
    review_loop(url, reviewer_id=reviewer, tenant_id=tenant, agent_id=agent)


@main.command()
@click.argument("file", type=_FILE)
@click.option(
    "--checkpoint",
    type=_FILE,
    help="A checkpoint kept earlier, which the export must pass through.",
)
def verify(file: Path, checkpoint: Path | None) -> None:
    """Check a JSON Lines audit export. Needs no server and no token."""
    kept = verifying.checkpoints_in(checkpoint) if checkpoint else []
    opening, closing = verifying.verify(file, kept)
    against = "its checkpoint" if checkpoint else "no checkpoint"
    count = closing.sequence - opening.sequence
    click.echo(f"{visible(opening.tenant)}: intact, against {against}. Entries: {count:,}.")
    click.echo(f"Opens after entry {opening.sequence}: {visible(opening.hash)}")
    click.echo(f"Closes at entry {closing.sequence}: {visible(closing.hash)}")


def _run(bridge: Bridge, *, once: bool) -> None:
    """Run a bridge in the foreground, logging to standard error, until Ctrl-C or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    with bridge.connection:
        if once:
            bridge.run_once()
            return
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            bridge.run()
