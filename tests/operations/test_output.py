"""A command whose output does not all arrive says so in its exit status."""

import resource
import subprocess

import pytest

from tests.support.site import MANAGE

LARGEST_FILE = 2**30


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", [["verify_audit"], ["export_audit", "--until=2000-01-01"]])
def test_output_that_lacks_its_end_is_a_failure(site, tmp_path, command, unbuffered):
    slug = site.tenant().slug
    whole = site.command(*command, slug).stdout

    with (tmp_path / "output").open("ab") as output:
        output.truncate(LARGEST_FILE - len(whole) + 10)  # so that only the last write falls short
        cut = subprocess.run(
            [*MANAGE, *command, slug],
            env=site.env | {"PYTHONUNBUFFERED": unbuffered},
            stdout=output,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE,) * 2),
        )

    assert (cut.returncode, b"File too large" in cut.stderr) == (1, True)
