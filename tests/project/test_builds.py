"""The ways in which the project is built and installed."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Which fails if a dependency is not declared. It prints the plugins that pytest would load.
IMPORT_EVERYTHING = """
import importlib.metadata, pkgutil, clicknet
for module in pkgutil.walk_packages(clicknet.__path__, "clicknet."):
    if "._" not in module.name:
        importlib.import_module(module.name)
print(*(plugin.value for plugin in importlib.metadata.entry_points(group="pytest11")))
"""


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.fixture(scope="module")
def repository(checkout, tmp_path_factory):
    """A repository with one commit of the checkout's files as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", "-z", cwd=checkout
    ).split("\0"):
        if (checkout / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(checkout / name, folder / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for command in (("init", "--quiet"), ("add", "."), (*identity, "commit", "--quiet", "--message=files")):
        call("git", *command, cwd=folder)
    return folder


@pytest.fixture
def building(repository, tmp_path, warm_target):
    """An environment in which cargo compiles only what differs from the checkout, or is missing.

    Cargo goes by dates. An archive keeps them, and a hook gives them back to the files of a clone.
    """
    hook = tmp_path / "post-checkout"
    hook.write_text('#!/bin/sh\ngit ls-files -z | xargs -0 -I {} touch -r "$ORIGINALS/{}" {}\n')
    hook.chmod(0o755)
    target = warm_target(tmp_path / "target", "release", "guest")
    yield os.environ | {
        "CARGO_TARGET_DIR": str(target),
        "ORIGINALS": str(repository),
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(tmp_path),
    }
    shutil.rmtree(target)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_clicknet_works_outside_the_checkout(repository, building, tmp_path, source):
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    requirement = f"git+file://{repository}"
    if source == "wheel":
        # By way of a source archive, which must then hold all that the build needs.
        call(sys.executable, "-m", "build", "--outdir", tmp_path, repository, env=building)
        (requirement,) = tmp_path.glob("clicknet-*.whl")
    call(programs / "pip", "install", "--quiet", requirement, env=building)

    bare = {"PATH": "/nonexistent", "CLICKNET_RUN_DIR": str(tmp_path / "labs")}
    assert "pingall" in call(programs / "clicknet", "run", "tree,2,3", cwd=tmp_path, env=bare)
    report = json.loads(call(programs / "clicknet", "doctor", "--json", cwd=tmp_path, env=bare))
    assert report["checks"][0] == {"name": "clicknetd", "ok": True, "detail": str(programs / "clicknetd")}
    assert {"name": "programs on hosts", "ok": True, "detail": "a program runs"} in report["checks"]
    if platform.machine() == "x86_64":
        assert b"xen-3.0" in (programs / "clicknet-minios").read_bytes()
    assert os.access(programs / "vif-vale", os.X_OK)

    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    files = call("git", "ls-files", "-z", "*/*", cwd=repository / "toolstack").strip("\0").split("\0")
    assert "clicknet/web/page/index.html" in files
    assert [name for name in files if not (packages / name).is_file()] == []
    assert call(programs / "python", "-c", IMPORT_EVERYTHING, cwd=tmp_path, env=bare) == "pytest_clicknet\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the unikernel is for x86-64")
def test_the_unikernel_is_small():
    assert (Path(sys.executable).parent / "clicknet-minios").stat().st_size <= 2_000_000
