"""What the commands share: how they find the server, and how they fail."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

import click

from reviewqueue_client.bridging import Bridge
from reviewqueue_client.display import visible
from reviewqueue_client.errors import ReviewQueueError

F = TypeVar("F", bound=Callable[..., Any])

url_option = click.option(
    "--url", help="The server. Default: REVIEWQUEUE_URL. The token is REVIEWQUEUE_TOKEN."
)


def bridge_options(command: F) -> F:
    """Add --url, --once and --name."""
    command = click.option("--name", help="What the dashboard calls this bridge.")(command)
    command = click.option("--once", is_flag=True, help="Make one full pass and exit.")(command)
    return url_option(command)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn this package's errors into a line on standard error and exit status 1."""
    try:
        yield
    except ReviewQueueError as error:
        raise click.ClickException(visible(str(error))) from None


def run_bridge(bridge: Bridge, *, once: bool) -> None:
    """Run a bridge in the foreground, logging to standard error, until Ctrl-C or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("reviewqueue_client").setLevel(logging.INFO)
    with closing(bridge.connection):
        if once:
            bridge.run_once()
            return
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            bridge.run()
