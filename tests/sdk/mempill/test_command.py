import subprocess
import sys

import pytest

from tests.sdk.mempill.cast import command, environment


@pytest.fixture
def run(site, token):
    def run(arguments, token=token):
        env = environment(site.url, token)
        return subprocess.run(arguments, env=env, capture_output=True, text=True, timeout=60)

    return run


def test_once_makes_one_pass_for_the_tenant_named(site, tenant, agent, reviewer, run):
    agent.learn("ceo", "Alice", "Bob")
    token = site.token([site.tenant(), tenant], "submit")
    done = run(command(agent.path, "--once", "--tenant", tenant.id), token)
    assert (done.returncode, done.stderr) == (0, "")
    assert reviewer.row("Bob")["status"] == "pending"


def test_a_token_of_several_tenants_must_name_one(site, tenant, agent, run):
    done = run(command(agent.path), site.token([site.tenant(), tenant], "submit"))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "tenant" in line


def test_a_missing_file_is_one_line(tmp_path, run):
    path = tmp_path / "agent_typo.db"
    done = run(command(path))
    assert done.returncode == 1
    assert done.stderr == f"Error: {path} does not exist, or cannot be read\n"


def test_only_running_the_bridge_needs_mempill(agent, run):
    _, _, main, *arguments = command(agent.path)
    without = f"import sys; sys.modules['mempill'] = None; {main}"
    done = run([sys.executable, "-c", without, *arguments])
    assert done.returncode == 1
    assert done.stderr == "Error: mempill is not installed: install the agent's version of it\n"
