import os
import re
import shlex
import signal
import subprocess

from playwright.sync_api import expect

from tests.support.browser import press
from tests.support.site import MANAGE, eventually, free_port


def test_the_demo_does_what_it_prints_and_leaves_nothing_behind(browse, tmp_path):
    scratch, log = tmp_path / "scratch", tmp_path / "log"
    scratch.mkdir()
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "reviewqueue.settings",
        "REVIEWQUEUE_DATA_DIR": str(scratch / "real data"),
        "TMPDIR": str(scratch),
    }
    port = free_port()
    with log.open("w") as out:
        demo = subprocess.Popen([*MANAGE, "demo", f"--port={port}"], env=env, stdout=out)
    try:
        eventually(lambda: "Ctrl-C" in log.read_text(), 60)
        printed = log.read_text()
        command = shlex.split(re.search(r"^  (.*python.* -c .*)$", printed, re.M)[1])
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
            try:
                page = _sign_in(browse, printed)
                eventually(lambda: "Hello from" in page.reload().text())
                press(page, "y")
                assert program.communicate(timeout=60)[0] == "Hello from your program!\n"
            finally:
                program.kill()
        page.goto(f"http://127.0.0.1:{port}/t/northside/?status=all")
        expect(page.locator(".row")).to_have_count(19)
    finally:
        demo.send_signal(signal.SIGINT)
        demo.wait(30)

    assert (demo.returncode, list(scratch.iterdir())) == (0, [])


def _sign_in(browse, printed):
    page = browse(re.search(r"http\S+", printed)[0])
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill(re.search(r"password (\w+)", printed)[1])
    page.keyboard.press("Enter")
    page.wait_for_selector("#decide")
    return page
