"""The main job, done with nothing but what is installed beside this Python."""
# ruff: noqa: S101, S105, S603

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx

from reviewqueue_client import HumanReviewQueue

PROGRAMS = Path(sys.executable).parent
PASSWORD = "correct horse battery"
TEXT = "Refunds are possible for 30 days."


def reviewqueue(*arguments: str, stdin: str = "") -> str:
    command = [PROGRAMS / "reviewqueue", *arguments]
    return subprocess.check_output(command, input=stdin, text=True).strip()


def open_page(browser: httpx.Client, path: str) -> dict[str, str]:
    """Loads the page with its styles and scripts, and returns its forms' hidden fields."""
    page = browser.get(path).raise_for_status().text
    files = re.findall(r'(?:href|src)="(/static/[^"]+)"', page)
    types = {browser.get(file).raise_for_status().headers["Content-Type"] for file in files}
    assert any(each.startswith("text/css") for each in types), f"{path} has no styles"
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))


def main_job(url: str) -> None:
    reviewqueue("create_tenant", "acme", "--undo=1s")
    reviewqueue("add_member", "acme", "ana", "--password-stdin", stdin=PASSWORD)
    token = reviewqueue("create_token", "acme")
    with (
        HumanReviewQueue(url, token) as queue,
        httpx.Client(base_url=url, follow_redirects=True, timeout=60) as browser,
    ):
        case = queue.enqueue_case(candidate_text=TEXT, evidence_refs=["kb://refunds"])

        fields = open_page(browser, "/accounts/login/") | {"login": "ana", "password": PASSWORD}
        browser.post("/accounts/login/", data=fields).raise_for_status()
        fields = open_page(browser, "/t/acme/review/") | {"action": "approve"}
        browser.post("/t/acme/review/", data=fields).raise_for_status()

        assert queue.wait(case.case_id, timeout=60).status == "approved"
        assert queue.release(case.case_id, reviewer_id="ana", release_id="first") == TEXT
        browser.get("/healthz").raise_for_status()
    reviewqueue("verify_audit")
    subprocess.check_output([PROGRAMS / "reviewqueue-client", "--help"])


def main() -> None:
    os.environ["REVIEWQUEUE_DATA_DIR"] = sys.argv[1]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [PROGRAMS / "reviewqueue", "serve", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stdout.readline()  # which comes once it listens
            assert announcement, "the server did not start"
            main_job(announcement.split()[-1])
        finally:
            server.terminate()
    assert server.returncode == 0
    print("Submitted, approved and released.")


if __name__ == "__main__":
    main()
