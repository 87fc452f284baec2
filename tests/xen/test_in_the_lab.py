"""Boots the emulated Xen machine once, and runs the tests of `dom0/` in it."""

import os
import re
import subprocess
import warnings
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
LAB = CHECKOUT / "scripts" / "xen-lab"
# The tests that need one of these skip without it.
OPTIONAL = {
    "NETMAP_KO": None,
    "PKT_GEN": None,
    "VALE_CTL": None,
    "CLICKOS_CTL": None,
    "KDL": CHECKOUT.parent / "shared" / "zoo" / "Kdl.graphml",
}


def faulty_image():
    command = ["cargo", "build", "--quiet", "--locked", "--package", "clicknet-minios", "--features", "image"]
    subprocess.run([*command, "--profile", "guest", "--example", "faulty_guest"], cwd=CHECKOUT, check=True)
    return CHECKOUT / "target" / "guest" / "examples" / "faulty_guest"


def test_everything_that_needs_xen(request):
    prepared = subprocess.run([LAB, "--prepare"], capture_output=True, text=True)
    if prepared.returncode != 0:
        assert not os.environ.get("CI"), prepared.stderr
        pytest.skip(f"NO XEN TEST HAS RUN: {prepared.stderr.strip()}")
    given = {name: os.environ.get(name, default) for name, default in OPTIONAL.items()}
    files = {name: Path(path) for name, path in given.items() if path and Path(path).exists()}
    files |= {"FAULTY_IMAGE": faulty_image(), "TOPOLOGIES": CHECKOUT / "topologies"}
    files["TUTORIAL"] = request.getfixturevalue("tutorial").pack()
    tests = [
        CHECKOUT / "tests" / name for name in ("xen/dom0", "lab/kills.py", "lab/machine.py", "lab/pcap.py")
    ]
    copies = [word for path in [*tests, *files.values()] for word in ("--copy", path)]
    settings = [f"{name}=/work/{path.name}" for name, path in files.items()]
    settings.append(f"XEN_FULL_SIZE={os.environ.get('XEN_FULL_SIZE', '')}")
    # The lab must pass on a status that is neither of the usual two, and keep the two streams apart.
    script = 'python3 -m pytest -q -ra --durations=8 -k "$0" dom0 && echo "it\'s over" >&2 && exit 42'
    ended = subprocess.run(
        [LAB, *copies, "--", "env", *settings, "sh", "-c", script, os.environ.get("XEN_TESTS", "")],
        capture_output=True,
        text=True,
        timeout=3000,
    )
    print(ended.stdout, ended.stderr)
    assert (ended.returncode, ended.stderr.splitlines()[-1:]) == (42, ["it's over"])
    assert re.search(r"\d+ passed", ended.stdout) and "it's over" not in ended.stdout
    for line in re.findall(r"(?m)^SKIPPED.*|REPEATED test.*", ended.stdout):
        warnings.warn(f"in dom0: {line}", stacklevel=1)
