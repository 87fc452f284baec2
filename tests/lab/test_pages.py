"""docs/tutorial.md and docs/mininet.md, as a reader follows them. `tests/xen/dom0` takes the last step."""

import os
import re
import signal
import subprocess
import sys
import urllib.request
from http.cookiejar import CookieJar
from pathlib import Path

import pytest
from pages import blocks, steps

from clicknet import Lab, Topology


@pytest.fixture
def environment():
    """A reader's shell. No lab outlives the test."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    yield environment
    subprocess.run(["clicknet", "down"], env=environment, capture_output=True)


def test_the_tutorials_install(checkout):
    if Path(sys.prefix) != checkout / ".venv":
        pytest.skip("these tests do not run in the checkout's .venv, and it would take minutes to build")
    (install,) = (text for language, text in blocks(checkout / "docs/tutorial.md") if language == "sh")
    script = f'{install} cd /; command -v clicknet; ls "$CHECKOUT"/scripts/xen-lab'
    found = subprocess.check_output(["bash", "-ec", script], cwd=checkout, text=True)
    assert found.splitlines() == [f"{checkout}/.venv/bin/clicknet", f"{checkout}/scripts/xen-lab"]


def test_the_tutorial(checkout, tmp_path, environment):
    commands = []
    for step in steps(checkout / "docs/tutorial.md", tmp_path):
        commands.append(step.command)
        if step.command == "clicknet web":
            visit_page(step, environment)
        elif "xen-lab" not in step.command:
            step.run(tmp_path, environment)
    assert "clicknet web" in commands and "clicknet load box box.click" in commands


def visit_page(step, environment):
    with subprocess.Popen(step.command.split(), env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            step.check(address)
            handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
            with urllib.request.build_opener(*handlers).open(address, timeout=60) as page:
                assert page.headers.get_content_type() == "text/html"
        finally:
            server.send_signal(signal.SIGINT)


def test_the_ported_topo(checkout, tmp_path, environment):
    for step in steps(checkout / "docs/mininet.md", tmp_path):
        step.run(tmp_path, environment)
    assert len(Topology.load(tmp_path / "star.yaml").nodes) == 5


def test_the_commands_and_calls_that_stand_for_mininets(checkout, environment):
    page = (checkout / "docs/mininet.md").read_text(encoding="utf-8")
    commands, calls = re.findall(r"`(clicknet [^`]+)`", page), re.findall(r"`(lab[.\[][^`]+)`", page)
    assert len(commands) > 5 and len(calls) > 3
    for command in commands:
        subprocess.run(command.replace("COMMAND", "true").split(), env=environment, check=True, timeout=300)
    with Lab(Topology.load("linear,2")) as lab:
        results = [eval(call, {"lab": lab}) for call in calls]
    assert all(result["ok"] for result in results if isinstance(result, dict))
