import os
import subprocess
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.support import build
from tests.support.site import MANAGE


def run(*options):
    out = StringIO()
    call_command("sweep_expired", *options, stdout=out)
    return out.getvalue()


def test_it_counts_by_kind_and_a_dry_run_changes_nothing(tenant):
    for item in (build.case(tenant), build.case(tenant), build.conflict(tenant)):
        build.overdue(item)

    assert run("--dry-run") == "Would expire 2 cases and 1 adjudication.\n"
    assert run("--tenant=acme") == "Expired 2 cases and 1 adjudication.\n"
    assert run() == "Expired 0 cases and 0 adjudications.\n"


def test_an_unknown_tenant_is_an_error(db):
    with pytest.raises(CommandError, match="There is no tenant 'acne'"):
        run("--tenant=acne")


def test_a_wrong_data_folder_fails_in_one_line_and_creates_nothing(tmp_path):
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "reviewqueue.settings",
        "REVIEWQUEUE_DATA_DIR": str(tmp_path / "typo"),
        "DATABASE_URL": "",
    }

    done = subprocess.run([*MANAGE, "sweep_expired"], env=env, capture_output=True, text=True)

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "There is no database at" in done.stderr
    assert list(tmp_path.iterdir()) == []
