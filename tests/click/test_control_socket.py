"""The ControlSocket protocol, from the driver and from a node of a lab."""

import socket
import stat

import pytest

from clicknet import InputError, Lab

ROUTER = 'InfiniteSource(LIMIT 4) -> c :: Counter -> q :: Queue -> Idle; s :: Script(wait 0.01, print "up")'


class Client:
    def __init__(self, address):
        family = socket.AF_INET if isinstance(address, int) else socket.AF_UNIX
        with socket.socket(family) as connection:
            connection.settimeout(30)
            connection.connect(("127.0.0.1", address) if isinstance(address, int) else str(address))
            self.stream = connection.makefile("rwb")
        assert self.stream.readline() == b"Click::ControlSocket/1.3\r\n"

    def send(self, text):
        self.stream.write(text.encode())
        self.stream.flush()

    def ask(self, command, end="\r\n"):
        """The code, and the data of a successful read or else the message."""
        self.send(command + end)
        lines = [self.stream.readline().decode()]
        while lines[-1][3] == "-":
            lines.append(self.stream.readline().decode())
        code = int(lines[-1][:3])
        if code == 200 and command.upper().startswith("READ"):
            return code, self.stream.read(int(self.stream.readline().removeprefix(b"DATA "))).decode()
        return code, "\n".join(line[4:].rstrip() for line in lines)


@pytest.fixture
def served(spawn, tmp_path):
    process, _ = spawn("-Ru", "control", "-e", ROUTER)
    return process, Client(tmp_path / "control")


def test_each_command_gets_clicks_code(served):
    _, client = served
    for command, code in {
        "CHECKREAD c.count": 200,
        "CHECKWRITE c.reset": 200,
        "CHECKWRITE hotconfig": 200,
        "CHECKWRITE c.count": 511,
        "READ": 500,
        "WRITEDATA c.reset many": 500,
        "DANCE": 501,
        "READ x.count": 510,
        "READ 99.count": 510,
        "READ c.x": 511,
        "READ x": 511,
        "READ 6._socket": 511,
        "READ c.reset": 530,
        "WRITE c.count 1": 530,
        "WRITE q.capacity lots": 520,
        "READ s.add x": 590,
    }.items():
        assert (command, client.ask(command)[0]) == (command, code)
    assert client.ask("READ s.cat control")[0] >= 500


@pytest.mark.parametrize("end", ["\r\n", "\n", "\r"])
def test_values_come_in_each_form(served, end):
    _, client = served
    assert client.ask("read c.count", end) == client.ask("READ 2.count", end) == (200, "4")
    assert client.ask(f"READDATA s.add 3{end}1 2", "") == (200, "3")
    assert client.ask(end.join(["READUNTIL s.add EOF", "1", "5", "EOF "]), end) == (200, "6")
    assert client.ask(f"WRITEDATA q.capacity 1{end}2", "")[0] == 200
    assert client.ask("READ q.length", end) == (200, "2")


def test_a_bad_configuration_leaves_the_old_one_and_a_good_one_keeps_the_client(served):
    _, client = served
    for bad in (
        "Idle -> Nonesuch",
        "FromDump(nothing.pcap) -> Discard",
        "ControlSocket(UNIX, no/such/folder)",
    ):
        code, message = client.ask(f"WRITE hotconfig {bad}")
        assert (code, "config:1:" in message, client.ask("READ c.count")) == (520, True, (200, "4"))
    assert client.ask("WRITE hotconfig Idle -> q :: Queue(3) -> Idle")[0] == 200
    assert (client.ask("READ q.length"), client.ask("READ c.count")[0]) == ((200, "3"), 510)


def test_the_socket_is_its_owners_and_goes_with_the_driver(served, click, tmp_path):
    process, client = served
    assert stat.S_IMODE((tmp_path / "control").stat().st_mode) == 0o600
    assert "in use" in click("-u", "control", "-e", "Idle", status=1).stderr
    assert (client.ask("WRITE stop")[0], process.wait(timeout=30)) == (200, 0)
    assert not (tmp_path / "control").exists()


def test_a_file_in_the_sockets_place_is_kept(click, tmp_path):
    (tmp_path / "notes").write_text("mine")
    click("-u", "notes", "-e", "Idle", status=1)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_tcp_socket_is_on_loopback_and_can_be_read_only(spawn):
    _, port = spawn("-e", "cs :: ControlSocket(TCP, 0, READONLY true); Script(print cs.port)")
    with open("/proc/net/tcp") as sockets:
        assert f" 0100007F:{int(port):04X} 00000000:0000 0A " in sockets.read()
    client = Client(int(port))
    assert (client.ask("READ cs.port"), client.ask("WRITE stop")[0]) == ((200, port), 530)


@pytest.mark.parametrize("kind", ["UNIX", "TCP"])
def test_a_hot_swap_can_change_a_sockets_other_arguments(spawn, tmp_path, kind):
    first = "control" if kind == "UNIX" else 0
    _, port = spawn("-Re", f"cs :: ControlSocket({kind}, {first}); Script(print cs.port)")
    address = tmp_path / "control" if kind == "UNIX" else int(port)
    successor = f"ControlSocket({kind}, {first or port}, READONLY true)"
    client = Client(address)
    assert client.ask(f"WRITE hotconfig {successor}; FromDump(nothing.pcap) -> Discard")[0] == 520
    assert client.ask(f"WRITE hotconfig {successor}")[0] == 200
    assert (client.stream.read(), Client(address).ask("WRITE stop")[0]) == (b"", 530)


def test_a_request_from_a_browser_is_not_obeyed(served, tmp_path):
    _, client = served
    client.send("POST / HTTP/1.1\r\n\r\nWRITE c.reset\r\n")
    assert client.stream.read() == b""
    assert Client(tmp_path / "control").ask("READ c.count") == (200, "4")


LAB = """
nodes:
  h1..h2: host
  box:
    click: |
      FromDevice(0) -> c :: Counter -> ToDevice(1); FromDevice(1) -> ToDevice(0);
      ControlSocket(UNIX, %s)
links:
  - chain: [h1, box, h2]
"""


def test_a_node_of_a_lab_has_one(load, tmp_path):
    with Lab(load(LAB % "box.socket"), clock="virtual") as lab:
        lab.ping("h1", "h2", count=3)
        client = Client(tmp_path / "box.socket")
        assert client.ask("READ c.count") == (200, "3")
        successor = "FromDevice(0) -> d :: Discard; ControlSocket(UNIX, box.socket)"
        assert client.ask(f"WRITE hotconfig {successor}")[0] == 200
        lab.ping("h1", "h2", count=2)
        assert client.ask("READ d.count") == (200, "2")
        lab["box"].write("hotconfig", "ControlSocket(UNIX, box.socket, READONLY true)")
        assert Client(tmp_path / "box.socket").ask("WRITE stop")[0] == 530
    assert not (tmp_path / "box.socket").exists()


def test_a_lab_does_not_start_without_its_socket(load):
    with pytest.raises(InputError, match=r"lab.yaml:6: .*No such file"), Lab(load(LAB % "no/folder")):
        pass
