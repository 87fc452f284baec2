"""Reads the lab's captures: by hand for times and bytes, and with tshark for a second opinion."""

import shutil
import struct
import subprocess
from pathlib import Path

import pytest

# Where the virtual clock starts.
EPOCH_NS = 10**18


def frames(path):
    """Each frame's time in nanoseconds, and its bytes."""
    data = path if isinstance(path, bytes) else Path(path).read_bytes()
    assert struct.unpack_from("<IHH", data) == (0xA1B23C4D, 2, 4)
    found, at = [], 24
    while at < len(data):
        seconds, nanoseconds, kept, length = struct.unpack_from("<IIII", data, at)
        assert kept == length and at + 16 + kept <= len(data)
        found.append((seconds * 10**9 + nanoseconds - EPOCH_NS, data[at + 16 : at + 16 + kept]))
        at += 16 + kept
    return found


def probes(path):
    """For each UDP probe over IPv4: its sequence number, when it was sent and when it was captured."""
    udp = [(time, frame) for time, frame in frames(path) if frame[12:14] == b"\x08\0" and frame[23] == 17]
    return [(*struct.unpack_from(">IQ", frame, 48), time) for time, frame in udp]


def tshark(path, *fields, only=""):
    """A row of `fields` for each frame that the filter `only` passes. Every checksum is verified."""
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed; scripts/test installs it where it can")
    command = ["tshark", "-n", "-r", path, "-Y", only, "-T", "fields"]
    command += [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "udp", "tcp")]
    # It takes a retransmission with other boundaries for a fault of reassembly.
    command.append("-otcp.desegment_tcp_streams:FALSE")
    # It would take the test traffic on port 5001 for a protocol of that port's.
    command += [
        "-dudp.port==5001,data",
        "-dtcp.port==5001,data",
        "-dtcp.port==80,data",
        *(f"-e{field}" for field in fields),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


FAULTY = " or ".join(
    ["_ws.malformed", "_ws.expert.severity == error"]
    + [f"{protocol}.checksum.status == 0" for protocol in ("ip", "udp", "tcp", "icmp", "icmpv6")]
)
