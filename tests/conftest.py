import textwrap
from pathlib import Path

import pytest

from clicknet import Topology


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def zoo(checkout):
    folder = checkout.parent / "shared" / "zoo"
    if not folder.is_dir():
        pytest.skip("the Topology Zoo files are not in ../shared/zoo")
    return folder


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
