"""A new Debian machine in a container, booted by systemd, with no network but its loopback."""

import platform
import shutil
import subprocess
from pathlib import Path
from subprocess import DEVNULL

from tests.docs import manual
from tests.operations.programs import program
from tests.support.site import eventually

CHECKOUT = "/path/to/checkout"
PACKAGES = (
    "systemd-sysv,dbus,python3-venv,cron,curl,ca-certificates,nginx-light,postgresql,prometheus"
)
ROOTS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def may_start_containers():
    """Not inside another container, unless that one is privileged."""
    return subprocess.run([program("unshare"), "--mount", "--net", "true"]).returncode == 0


class Debian:
    def __init__(self, root):
        self.root, self.container = root, None

    def install(self):
        """Of this machine's own release, so that the wheels which its Python picks fit there."""
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        options = ["--variant=minbase", f"--include={PACKAGES}"]
        subprocess.run([program("debootstrap"), *options, release, self.root], check=True)

        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=manual.ROOT, text=True).split("\0")[:-1]:
            if (manual.ROOT / name).exists():
                self.write(f"{CHECKOUT}/{name}", (manual.ROOT / name).read_bytes())

        checkout, tools = self.path(CHECKOUT), self.root.parent / "tools"
        wanted = ["hatchling", f"{checkout}[postgres]", checkout / "sdk"]
        subprocess.run(["/usr/bin/python3", "-m", "venv", tools], check=True)
        download = [tools / "bin/pip", "download", "--quiet", "--dest", self.path("/srv/wheels")]
        subprocess.run([*download, *wanted], check=True)
        self.write("/etc/pip.conf", b"[global]\nno-index = true\nfind-links = /srv/wheels\n")

    def boot(self):
        options = ["--boot", "--private-network", "--register=no", "--keep-unit"]
        command = [program("systemd-nspawn"), *options, "--directory", self.root]
        self.container = subprocess.Popen(command, stdin=DEVNULL)
        eventually(self._has_booted, 120)

    def shut_down(self):
        if self.container:
            self.container.terminate()
            self.container.wait()

    def remove(self):
        self.shut_down()
        shutil.rmtree(self.root, ignore_errors=True)

    def path(self, absolute):
        return self.root / absolute.lstrip("/")

    def write(self, absolute, content):
        self.path(absolute).parent.mkdir(parents=True, exist_ok=True)
        self.path(absolute).write_bytes(content if isinstance(content, bytes) else content.encode())

    def attempt(self, script):
        """As root, just signed in."""
        return subprocess.run(
            [program("nsenter"), "--all", f"--target={self._init()}", "sh", "-ec", f"cd\n{script}"],
            env={"PATH": ROOTS_PATH, "HOME": "/root", "LANG": "C.UTF-8"},
            stdin=DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def run(self, script):
        """Returns what it printed."""
        done = self.attempt(script)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _init(self):
        """Never anything but the container's own init: the manual's commands are run beside it."""
        pid = self.container.pid
        (init,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        assert self.path("/etc").samefile(f"/proc/{init}/root/etc")
        return init

    def _has_booted(self):
        assert self.container.poll() is None
        try:
            state = self.attempt("systemctl is-system-running").stdout.strip()
        except (AssertionError, OSError, ValueError):
            return False  # its init has yet to start
        return state in {"running", "degraded"}
