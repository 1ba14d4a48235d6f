from pathlib import Path

import click

from reviewqueue_client.commands import bridge_options, one_line_errors, run_bridge
from reviewqueue_client.mempill.bridge import MempillBridge


@click.command("mempill")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--tenant", help="Whose conflicts these are. Default: the token's only tenant.")
@bridge_options
def command(path: Path, tenant: str | None, url: str | None, once: bool, name: str | None) -> None:
    """Take the conflicts in a mempill file, or a folder of them, to review, and apply verdicts."""
    with one_line_errors():
        run_bridge(MempillBridge(path, url=url, tenant_id=tenant, name=name), once=once)
