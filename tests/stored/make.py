"""Stores this version's databases, at its release: see CONTRIBUTING.md."""

import json
import lzma
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.site import POSTGRES_URL, Site

HERE = Path(__file__).parent
SETTINGS = {
    "REVIEWQUEUE_SECRET_KEY": "not a secret: the key of the stored test databases",
    "REVIEWQUEUE_WEBHOOK_NETWORKS": "127.0.0.1",
}


def make(vendor, **database):
    """Returns the files by name."""
    with TemporaryDirectory() as folder, Site(folder, **SETTINGS, **database) as site:
        facts = site.run(_tell) | {"settings": SETTINGS}
        stored = _backup(site) if vendor == "sqlite" else _dump(site)
    return {
        f"{vendor}.xz": lzma.compress(stored),
        f"{vendor}.json.xz": lzma.compress(json.dumps(facts, indent=1).encode()),
    }


def _tell():
    from tests.stored import story  # only the site's process has Django set up

    return story.tell()


def _backup(site):
    site.command("backup", site.folder / "backup").check_returncode()
    return (site.folder / "backup").read_bytes()


def _dump(site):
    """Plain SQL, without the commands that only psql knows."""
    options = ["--inserts", "--no-owner", "--no-privileges"]
    dump = subprocess.check_output(["pg_dump", *options, site.env["DATABASE_URL"]])
    return re.sub(rb"(?m)^\\(un)?restrict \w+$", b"", dump)


def main():
    version = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    if (folder := HERE / version).exists():
        sys.exit(f"Version {version} is stored already, and must stay as it is.")
    if not POSTGRES_URL:
        sys.exit("Set DATABASE_URL to a PostgreSQL server to make a database on.")
    files = make("sqlite", DATABASE_URL="") | make("postgresql")
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    main()
