import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from clicknet import Lab, Topology
from clicknet.fabric import folders


@pytest.fixture(autouse=True)
def run_dir(tmp_path, monkeypatch):
    """Each test has its own folder of labs, and fails if it leaves anything there."""
    folder = tmp_path / "labs"
    monkeypatch.setenv("CLICKNET_RUN_DIR", str(folder))
    yield folder
    left = sorted(os.listdir(folder)) if folder.exists() else []
    monkeypatch.setenv("CLICKNET_RUN_DIR", str(folder))
    for name in folders.survey()[0]:
        Lab.attach(name).down()
    assert left == []


@pytest.fixture
def start(load):
    """Starts a lab on the virtual clock, from a generator or the text of a file."""
    with ExitStack() as labs:

        def start(text, **options):
            topology = load(text) if ":" in text else Topology.load(text)
            return labs.enter_context(Lab(topology, **{"clock": "virtual", **options}))

        yield start


@pytest.fixture
def run(start):
    def run(text, **options):
        with start(text, **options) as lab:
            return lab.run()

    return run


class Command:
    """The installed `clicknet` command."""

    program = str(Path(sys.executable).with_name("clicknet"))

    def __call__(self, *arguments, status=0):
        ended = subprocess.run(
            [self.program, *map(str, arguments)], capture_output=True, text=True, timeout=120
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        assert "Traceback" not in ended.stderr
        return ended

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def spawn(self, *arguments):
        return subprocess.Popen(
            [self.program, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


@pytest.fixture
def clicknet():
    return Command()
