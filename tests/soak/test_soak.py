from pathlib import Path

import pytest

from tests.soak.running import soak
from tests.support.site import POSTGRES_URL


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux")
@pytest.mark.slow
def test_every_guarantee_holds_through_each_kind_of_kill(tmp_path):
    report = soak(tmp_path, "postgres" if POSTGRES_URL else "sqlite", kills=3, seed=1)

    assert not report.problems, str(report)
