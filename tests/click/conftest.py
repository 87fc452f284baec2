import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [str(Path(sys.executable).with_name("clicknet")), "click"]


@pytest.fixture
def click(tmp_path):
    """Runs `clicknet click` to its end, in a fresh folder unless another is given."""

    def click(*arguments, status=0, cwd=tmp_path, within=(), **options):
        command = [*within, *COMMAND, *map(str, arguments)]
        ended = subprocess.run(
            command, capture_output=True, errors="replace", timeout=300, cwd=cwd, **options
        )
        assert ended.returncode == status, ended.stderr
        return ended

    return click


@pytest.fixture
def spawn(tmp_path):
    """Starts `clicknet click`, and returns once its configuration has printed a line."""
    started = []

    def spawn(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([*COMMAND, *arguments], text=True, cwd=tmp_path, **pipes))
        return started[-1], started[-1].stdout.readline().strip()

    yield spawn
    for process in started:
        process.kill()
        process.communicate()
