"""Label Studio's side of the comparison: gunicorn, two workers, SQLite, outbound features off."""

import json
import os
import secrets
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from benchmarks import measuring
from benchmarks.measuring import BATCH, HOST, NEEDLE, PAGE, REVIEWERS, Http, median, progress

LABEL_CONFIG = """<View>
  <Text name="text" value="$text"/>
  <Choices name="verdict" toName="text" choice="single" showInline="true">
    <Choice value="approve"/><Choice value="reject"/><Choice value="retry"/>
  </Choices>
</View>"""
VERDICT = {"from_name": "verdict", "to_name": "text", "type": "choices"}
APPROVAL = {"lead_time": 1.0, "result": [VERDICT | {"value": {"choices": ["approve"]}}]}
SETTINGS = {
    "LATEST_VERSION_CHECK": "false",
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DEBUG": "false",
    "LOG_LEVEL": "WARNING",
    "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
    "DJANGO_SETTINGS_MODULE": "label_studio.core.settings.label_studio",
}

# No setting stops its Redis ping or its fetch of tips, so its Python makes no connection at all.
NO_OUTBOUND = """
import socket
def refuse(*args, **kwargs):
    raise OSError("outbound traffic is off for this benchmark")
socket.getaddrinfo = socket.socket.connect = socket.socket.connect_ex = refuse
"""

# Task locks are per user, so each reviewer needs an account.
PROVISION = """
import json, sys, django
django.setup()
from django.core.management import call_command
from organizations.models import Organization
from users.models import User
call_command("migrate", verbosity=0)
org, tokens = None, []
for n in range(int(sys.argv[1])):
    user = User.objects.create_user(f"reviewer{n}@example.test", None if n else sys.argv[2])
    org = org or Organization.create_organization(
        created_by=user, title="Bench", legacy_api_tokens_enabled=True
    )
    org.add_user(user)
    user.active_organization = org
    user.save()
    tokens.append(user.auth_token.key)
print(json.dumps(tokens))
"""


class Annotator(Http):
    def __init__(self, port: int, token: str) -> None:
        super().__init__(port, {"Authorization": f"Token {token}"})
        self.offered: list[int] = []
        self.project = ""
        self.failures = 0

    def start(self, project: str) -> "Annotator":
        self.project = project
        self.offered.append(self.json(f"{project}next/")["id"])
        return self

    def decide(self) -> None:
        try:
            self.json(f"/api/tasks/{self.offered[-1]}/annotations/", APPROVAL)
            self.start(self.project)
        except RuntimeError:  # it answers 500 when SQLite stays locked
            self.failures += 1


def measure(size: int, venv: Path) -> dict[str, float]:
    figures: dict[str, float] = {}

    def record(name: str, value: float) -> None:
        figures[name] = progress(name, value)

    password = secrets.token_urlsafe()
    with _serving(venv.resolve(), password) as (pid, port, tokens):
        api = Annotator(port, tokens[0])
        pk = api.json("/api/projects/", {"title": "Review", "label_config": LABEL_CONFIG})["id"]
        project, numbers = f"/api/projects/{pk}/", count(10**7)

        def page(number: int, **more: str) -> bytes:
            query = {"project": pk, "page": number, "page_size": PAGE, **more}
            return api.send(f"/api/tasks/?{urlencode(query)}")

        batches = [
            json.dumps([_task(n) for n in range(at, min(at + BATCH, size))])
            for at in range(0, size, BATCH)
        ]
        taken = measuring.seconds(lambda: [api.send(f"{project}import", each) for each in batches])
        record("bulk", size / taken)
        contains = {"filter": "filter:tasks:data.text", "operator": "contains", "type": "String"}
        search = json.dumps(
            {"filters": {"conjunction": "and", "items": [contains | {"value": NEEDLE}]}}
        )
        if json.loads(page(1, query=search))["total"] != size // 100:
            raise RuntimeError("the search did not find one task in a hundred")
        record("first page", median(lambda: page(1)))
        record("last page", median(lambda: page(size // PAGE)))
        record("search", median(lambda: page(1, query=search), 20))
        record("enqueue", median(lambda: api.json(f"{project}tasks/", _task(next(numbers))), 100))
        record("decide", median(api.start(project).decide, 60))
        for name, value in _together([Annotator(port, each).start(project) for each in tokens]):
            record(name, value)
        record("key to paint", _in_chromium(port, pk, password))
        record("memory", measuring.memory(pid))
        everything = f"{project}export?exportType=JSON&download_all_tasks=true"
        record("export", measuring.seconds(lambda: api.send(everything)))
    return figures


def _task(number: int) -> dict[str, dict[str, str]]:
    return {"data": {"text": measuring.text(number)}}


def _together(people: list[Annotator]) -> Iterator[tuple[str, float]]:
    started = time.perf_counter()
    with ThreadPoolExecutor(len(people)) as pool:
        runs = pool.map(lambda person: measuring.timings(person.decide, 40, warm_up=0), people)
        taken = [timing for run in runs for timing in run]
    done = len(taken) - sum(person.failures for person in people)
    yield "together", done / (time.perf_counter() - started)
    offered = [task for person in people for task in set(person.offered)]
    yield "offered twice", len(offered) - len(set(offered))
    yield "tail", measuring.percentile(taken, 99) / statistics.median(taken)


def _in_chromium(port: int, project: int, password: str) -> float:
    """It takes two keys, and only the second is timed: one to choose, one to submit."""
    with measuring.chromium() as page:
        page.goto(f"http://{HOST}:{port}/user/login/")
        page.fill("[name=email]", "reviewer0@example.test")
        page.fill("[name=password]", password)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.goto(f"http://{HOST}:{port}/projects/{project}/data?labeling=1")

        def choose() -> None:
            page.keyboard.press("1")
            page.wait_for_selector("input[name=approve]:checked", state="attached")

        return measuring.key_to_paint(page, ".lsf-htx-richtext", "Control+Enter", choose)


@contextmanager
def _serving(venv: Path, password: str) -> Iterator[tuple[int, int, list[str]]]:
    with TemporaryDirectory() as work, socket.create_server((HOST, 0)) as listener:
        Path(work, "sitecustomize.py").write_text(NO_OUTBOUND)
        package = next(venv.glob("lib/python*/site-packages/label_studio"))
        # From scratch, because an inherited LABEL_STUDIO_* variable would override these.
        env = SETTINGS | {
            "PATH": f"{venv / 'bin'}:{os.defpath}",
            "PYTHONPATH": f"{work}:{package}",
            "HOME": work,
            "TMPDIR": work,
            "LABEL_STUDIO_BASE_DATA_DIR": f"{work}/data",
        }
        provision = [venv / "bin/python", "-c", PROVISION, str(REVIEWERS), password]
        made = subprocess.run(provision, env=env, cwd=work, capture_output=True, check=True)
        options = [f"--bind=fd://{listener.fileno()}", "--workers=2", "--timeout=900", "--preload"]
        with subprocess.Popen(
            [venv / "bin/gunicorn", *options, "label_studio.core.wsgi:application"],
            env=env,
            cwd=work,
            pass_fds=[listener.fileno()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                tokens = json.loads(made.stdout.splitlines()[-1])
                yield server.pid, listener.getsockname()[1], tokens
            finally:
                server.terminate()
