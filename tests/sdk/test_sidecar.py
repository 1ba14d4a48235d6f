import re

import pytest

from reviewqueue_client.errors import BridgeError
from reviewqueue_client.sidecar import Sidecar, exclusive


def test_a_file_has_one_bridge_at_a_time_under_any_of_its_names(tmp_path):
    file, link = tmp_path / "review.db", tmp_path / "link.db"
    link.symlink_to(file)
    with exclusive(file), pytest.raises(BridgeError, match="another bridge"), exclusive(link):
        pass
    with exclusive(link):
        pass


def test_a_sidecar_keeps_its_source_and_notes_and_its_source_tells_nothing(tmp_path):
    first = Sidecar(tmp_path / "patient.db")
    first.write({"a": [1], "b": None})
    first.write({"c": "x"}, forget=["a"])
    again = Sidecar(tmp_path / "patient.db")
    assert (again.source, again.read()) == (first.source, {"b": None, "c": "x"})
    assert re.fullmatch("[0-9a-f]{32}", first.source)
    assert Sidecar(tmp_path / "other.db").source != first.source


def test_only_its_owner_can_read_a_sidecar(tmp_path):
    assert Sidecar(tmp_path / "patient.db").path.stat().st_mode & 0o777 == 0o600


def test_a_damaged_sidecar_is_named(tmp_path):
    (tmp_path / "review.db.reviewqueue").write_text("not a database, by a long way")
    with pytest.raises(BridgeError, match=r"review\.db\.reviewqueue"):
        Sidecar(tmp_path / "review.db")
