"""Who can reach a lab, what stays text, and which commands do nothing. See docs/trust.md."""

import csv
import json
import os
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from machine import PATH, needs

from clicknet import Lab, LabError, Topology

NOBODY = 65534
# Prints those of its arguments that it can open, list or connect to.
VISITOR = """
import os, socket, sys
def connect(kind):
    return lambda path: socket.socket(socket.AF_UNIX, kind).connect(path)
for path in sys.argv[1:]:
    for attempt in (open, os.listdir, connect(socket.SOCK_STREAM), connect(socket.SOCK_DGRAM)):
        try:
            attempt(path)
            print(path)
        except OSError:
            pass
"""
GREETED = "import socket, sys; print(socket.create_connection(sys.argv[1:]).recv(200).decode())"


def python_as(user, program, *arguments):
    if os.geteuid():
        pytest.skip("only root can be another user")
    needs("python3")
    command = ["python3", "-c", program, *map(str, arguments)]
    return subprocess.check_output(
        command, user=user, group=user, extra_groups=[], cwd="/", env={"PATH": PATH}, text=True
    )


@pytest.fixture
def open_folder(monkeypatch):
    """The folder of labs, which all may enter. With no umask either, only the product protects a lab."""
    umask = os.umask(0)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        monkeypatch.setenv("CLICKNET_RUN_DIR", name)
        yield Path(name)
    os.umask(umask)


def test_another_user_can_open_nothing_of_a_lab(open_folder, load):
    public, box = open_folder / "public", open_folder / "box.sock"
    public.touch()
    nodes = {"h": {"run": "sleep 100"}, "box": {"click": f"ControlSocket(UNIX, {box})"}}
    with Lab(load(json.dumps({"nodes": nodes}))) as lab:
        paths = sorted(open_folder.rglob("*"))
        assert {"control", "log", "topology", "hosts", "0.launch", "0.stack"} <= {path.name for path in paths}
        # A host's programs reach their stack through their keeper's descriptors.
        stack = lab["h"].exec("echo $CLICKNET_STACK").stdout.strip()
        assert stack in python_as(0, VISITOR, stack)
        assert python_as(NOBODY, VISITOR, *paths, stack).split() == [str(public)]


@pytest.mark.parametrize(
    "keyword, greeting", [("", "530 Only the lab's owner"), (", LOCALHOST true", "Click::")]
)
def test_a_tcp_control_socket_is_the_owners_unless_it_says_otherwise(start, keyword, greeting):
    port = start(f"nodes: {{box: {{click: 's :: ControlSocket(TCP, 0{keyword})'}}}}")["box"].read("s.port")
    assert f" 0100007F:{int(port):04X} 00000000:0000 " in Path("/proc/net/tcp").read_text()
    for address in ["127.0.0.1", *["::ffff:127.0.0.1"] * os.path.exists("/proc/net/tcp6")]:
        with socket.create_connection((address, port)) as own:
            assert own.recv(100).startswith(b"Click::ControlSocket")
        assert python_as(NOBODY, GREETED, address, port).startswith(greeting)


def test_the_folders_and_the_socket_are_their_owners(start, run_dir):
    start("chain,1")
    paths = (run_dir, run_dir / "chain-1.lab", run_dir / "chain-1.lab" / "control")
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o700, 0o600]


def test_a_folder_that_others_can_write_is_refused(run_dir):
    run_dir.mkdir()
    run_dir.chmod(0o777)
    with pytest.raises(LabError, match="not a folder that only you can write"):
        Lab(Topology.load("chain,1"))
    run_dir.chmod(0o700)


def test_odd_names_and_paths_stay_text(clicknet, write):
    folder = 'it\'s "a" $HOME `touch x` \\ \r oops -> \n /* é'
    name, label = "-a 'b' \"c\" `touch x`; *", '=1+1,"); oops'
    topology = {
        "name": name,
        "base": "chain,1",
        "params": {"P": "0"},
        "nodes": {"r1": {"forward": "Counter"}},
        "links": [{"link": "h1 -- r1", "name": label, "capture": f"{label}.pcap"}],
        "traffic": [
            {"type": "ping", "name": label, "from": "h1", "to": "h2", "count": 1},
            {"type": "exec", "node": "h1", "run": "pwd"},
            {"type": "exec", "node": "h1", "run": r"printf 'a\r=1+1'"},
        ],
    }
    path = write(json.dumps(topology), f"{folder}/lab.yaml")
    result = clicknet.json("run", path, "--out", "out")
    assert (result["lab"], result["traffic"][1]["stdout"]) == (name, f"{os.path.abspath(folder)}\n")
    assert sorted(os.listdir(folder)) == [f"{label}.pcap", "lab.yaml"]
    clicknet("sweep", path, "--set", "P=@SUM(1)", "--clock", "real", "--out", "out")

    def cells(table, column):
        with open(f"out/{table}.csv", newline="") as file:
            return [row[column] for row in csv.DictReader(file)]

    assert all(
        f"'{label}" in cells(*place) for place in [("links", "link"), ("flows", "name"), ("sweep", "name")]
    )
    assert (cells("sweep", "P"), cells("sweep", "stdout")[2]) == (["'@SUM(1)"] * 3, "a\r=1+1")


def test_a_labs_name_need_not_be_of_the_locale(clicknet, write, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    clicknet("up", write("name: 瓶\nbase: chain,1"))
    assert clicknet("exec", "h1", "--", "echo", "here").stdout == "here\n"
    assert clicknet.json("down") == {"down": ["瓶"]}


BUSY = """
    nodes:
      h: {run: touch run, ready: touch ready}
      real: {kind: linux, run: touch linux, root: root, mounts: ["old:/new/point"], memory: 64MB}
      tunnel: {kind: external, vxlan: {vni: 1, local: "127.0.0.1:PORT", remote: "127.0.0.1:PORT"}}
      tap: {kind: external, tap: lo}
      box:
        click: |
          FromDevice(0) -> ToDump(old) -> ToDump(dump) -> ToIPSummaryDump(summary) -> Print(x) -> Discard;
          Idle -> IPPrint(OUTFILE printed) -> Discard;
          ControlSocket(UNIX, socket); ControlSocket(TCP, PORT);
          KernelTun(192.0.2.1/24, DEVNAME lo) -> Discard;
          s :: Script(print >script a, print >>old a, save config saved); DriverManager(print >manager a);
      lan: switch
    links: [{star: [lan, h, real, tunnel, tap]}, {endpoints: [lan, box], capture: capture}]
    traffic: [{type: exec, node: h, run: touch exec}, {type: read, node: box, handler: config}]
    events: [{at: 0s, node: box, write: {s.step: ""}}]
"""


@pytest.mark.parametrize("command", [["check"], ["convert"], ["graph"], ["graph", "--node", "box"]])
def test_commands_that_only_read_run_nothing_and_write_nothing(clicknet, write, command):
    """A folder's time also shows a file that was made and removed. Opening the ports or `lo` would fail."""

    def everything():
        return {path: path.stat().st_mtime_ns for path in [Path(), *Path().rglob("*")]}

    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket(type=socket.SOCK_DGRAM) as also:
        also.bind(taken.getsockname())
        write(BUSY.replace("PORT", str(taken.getsockname()[1])))
        write("precious", "old")
        os.mkdir("root")
        for path in everything():
            os.utime(path, (0, 0))
        before = everything()
        assert clicknet(*command, "lab.yaml").stdout
    assert everything() == before
