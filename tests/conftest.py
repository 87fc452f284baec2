import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest

from clicknet import Lab, Topology
from clicknet.fabric import folders


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def warm_target(checkout):
    """Gives a test its own folder for cargo, with what scripts/setup has compiled. That saves minutes."""

    def warm_target(folder, *profiles):
        for profile in profiles:
            built = checkout / "target" / profile
            if built.is_dir() and not (folder / profile).exists():
                shutil.copytree(built, folder / profile)
        return folder

    return warm_target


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


class Tutorial:
    """The crate of docs/own-element.md, outside the checkout, tested and built by that page's commands."""

    def __init__(self, checkout, folder, target):
        self.page, self.folder = (checkout / "docs/own-element.md").read_text(encoding="utf-8"), folder
        (folder / "src").mkdir()
        for name, language in {"Cargo.toml": "toml", "src/lib.rs": "rust", "lab.yaml": "yaml"}.items():
            (folder / name).write_text(self.block(language).replace("CLICKNET", str(checkout)))
        path = [str(Path(sys.executable).parent), os.environ["PATH"], str(Path.home() / ".cargo/bin")]
        self.environment = os.environ | {"PATH": os.pathsep.join(path), "CARGO_TARGET_DIR": str(target)}
        self.output = self.follow("cargo test")
        self.programs = target / "clicknet" / "minttl"
        self.environment["CLICKNETD"] = str(self.programs / "clicknetd")

    def pack(self):
        """A folder with the lab and the two programs, for dom0."""
        folder = self.folder / "tutorial"
        folder.mkdir(exist_ok=True)
        subprocess.run(["strip", "-o", folder / "clicknetd", self.programs / "clicknetd"], check=True)
        for path in (self.programs / "clicknet-minios", self.folder / "lab.yaml"):
            shutil.copy(path, folder)
        return folder

    def block(self, language, start=""):
        return re.search(rf"```{language}\n({start}.*?)```", self.page, re.DOTALL)[1]

    def follow(self, start):
        """Runs the block of commands that starts so."""
        command = ["bash", "-ec", self.block("sh", start)]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)


@pytest.fixture(scope="session")
def tutorial(checkout, tmp_path_factory, warm_target):
    target = warm_target(checkout / "target" / "own", "guest")
    return Tutorial(checkout, tmp_path_factory.mktemp("minttl", numbered=False), target)


@pytest.fixture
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
def start(load, run_dir):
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

    def spawn(self, *arguments, stderr=subprocess.PIPE):
        return subprocess.Popen(
            [self.program, *arguments],
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            # A shell's background job ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


@pytest.fixture
def clicknet(run_dir):
    return Command()
