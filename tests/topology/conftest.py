import textwrap
from pathlib import Path

import pytest

from clicknet.errors import InputError
from clicknet.plan import make_plan
from clicknet.topology import Topology


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file under the working directory, which is a fresh one, and returns its path."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="lab.yaml"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else textwrap.dedent(content).removeprefix("\n").encode()
        Path(name).write_bytes(data)
        return name

    return write


@pytest.fixture
def load(write):
    return lambda content, name="lab.yaml", **params: Topology.load(write(content, name), params)


@pytest.fixture
def plan(load):
    return lambda *arguments, **params: make_plan(load(*arguments, **params))


@pytest.fixture
def errors(plan):
    """The lines of the error that a file gives."""

    def errors(*arguments, **params):
        with pytest.raises(InputError) as caught:
            plan(*arguments, **params)
        return str(caught.value).split("\n")

    return errors
