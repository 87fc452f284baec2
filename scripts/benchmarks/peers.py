"""The same workloads on Click, FastClick, Mininet and ns-3."""

import os
import shutil
import struct
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

# Debian's Mininet is installed for the system's Python.
SYSTEM_PYTHON = "/usr/bin/python3"

# The peers run all routers as one configuration with fixed Ethernet headers, which is less work than ours do.
_CLICK_ROUTER = """
elementclass Router {
  input -> type :: Classifier(12/0806, 12/0800, -);
  type[0, 2] -> Discard;
  type[1] -> Strip(14) -> CheckIPHeader
    -> routes :: RadixIPLookup(10.0.0.0/24 1, 10.1.0.0/24 1, 10.9.0.0/16 10.1.0.2 0)
    -> DecIPTTL -> EtherEncap(0x0800, 2:0:0:0:0:1, 2:0:0:0:0:2) -> Queue(1024) -> Unqueue(BURST 32) -> output;
  routes[1] -> Discard;
}
"""

# Of rings of 256 to 4,096 packets and bursts of 32 to 256, FastClick is fastest with these.
_RING, _BURST = 1024, 64


def on_one_core() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def click_chain(program: str, folder: Path, routers: int, size: int, packets: int) -> float:
    """Hops a second."""
    config = folder / "chain.click"
    source = f"InfiniteSource(\\<{_frame(size).hex()}>, {packets}, 32, STOP true, TIMESTAMP false)"
    pipeline = " -> ".join([source, *["Router"] * routers, "arrived :: Counter", "Discard"])
    script = (
        "DriverManager(set start $(now), pause, print $(sub $(now) $start), wait 1ms, print arrived.count)"
    )
    config.write_text(f"{_CLICK_ROUTER}{pipeline};\n{script};\n")
    ended = subprocess.run(
        [program, config], check=True, capture_output=True, text=True, preexec_fn=on_one_core
    )
    seconds, arrived = map(float, ended.stdout.split())
    return arrived * routers / seconds


def _frame(size: int) -> bytes:
    """UDP from 10.0.0.2 to 10.9.0.2. The size counts an FCS, which Click does not carry."""
    words = [0x4500, size - 18, 0, 0, 0xFF11, 0, 0x0A00, 2, 0x0A09, 2]
    words[5] = -sum(words) % 0xFFFF
    headers = struct.pack("!21H", 0x200, 0, 2, 0x200, 0, 1, 0x800, *words, 1, 2, size - 38, 0)
    return headers.ljust(size - 4, b"\0")


class Replay(NamedTuple):
    mpps: float
    seconds_to_start: float
    # The packets that left by each output.
    counts: tuple[int, ...]


def replay_config(trace: Path, middlebox: str, outputs: int, warm_up: int, timed: int) -> str:
    """Plays a trace through `middlebox`, which ends with the element `box`, a ring of packets at a time.

    Reading a packet from a file costs more than forwarding it, so the clock runs only while the ring
    empties; StoreData makes Click copy each packet out of the file's buffer before that. The script's own
    time is measured on the empty ring, and subtracted.
    """
    sinks = "".join(f"box[{port}] -> out{port} :: Counter -> Discard;\n" for port in range(outputs))
    counts = " ".join(f"$(out{port}.count)" for port in range(outputs))
    return f"""
FromDump("{trace}") -> fill :: Unqueue(BURST 32, LIMIT 0) -> StoreData(0, \\<02>) -> ring :: Queue({_RING})
  -> drain :: Unqueue(BURST {_BURST}, LIMIT 0) -> Strip(14) -> CheckIPHeader -> {middlebox};
{sinks}
DriverManager(print $(now), set played 0, set seconds 0,
  label round, set played $(add $played {_RING}), write fill.limit $played,
  label filling, wait 0s, goto filling $(lt $(ring.length) {_RING}),
  set start $(now), write drain.limit $played,
  label draining, wait 0s, goto draining $(ring.length),
  set middle $(now), write drain.limit $played,
  label idling, wait 0s, goto idling $(ring.length),
  set end $(now), set took $(sub $(sub $middle $start) $(sub $end $middle)),
  goto round $(le $played {warm_up}),
  set seconds $(add $seconds $took),
  goto round $(lt $played {warm_up + timed}),
  print $(div {timed} $seconds) {counts}, stop);
"""


def replay(command: list[str], config: Path) -> Replay:
    launched = time.time()
    ended = subprocess.run(
        [*command, config], capture_output=True, text=True, timeout=300, preexec_fn=on_one_core
    )
    if ended.returncode:
        raise RuntimeError(f"{command[0]}: {ended.stderr}")
    started, rate, *counts = ended.stdout.split()
    return Replay(float(rate) / 1e6, float(started) - launched, tuple(map(int, counts)))


def mininet_is_missing() -> str | None:
    """What stands in the way of running it, if anything."""
    has_python = os.path.exists(SYSTEM_PYTHON)
    if (
        not has_python
        or subprocess.run([SYSTEM_PYTHON, "-c", "import mininet"], capture_output=True).returncode
    ):
        return "not installed (sudo apt-get install mininet)"
    if not all(map(shutil.which, ("ping", "ip", "ifconfig"))):
        return "needs more tools (sudo apt-get install iputils-ping iproute2 net-tools)"
    return None if os.geteuid() == 0 else "needs root"


def await_cleanup(namespaces: int) -> None:
    """The kernel removes them in the background, which would slow the next run."""
    time.sleep(0.5 + namespaces / 100)


def _mininet(routers: int, *task: object) -> tuple[float, str]:
    """The seconds from launch until the script's line, and that line."""
    # In namespaces of its own it touches none of the machine's, and all that it made ends with it.
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    script = [SYSTEM_PYTHON, str(Path(__file__).with_name("mininet_chain.py")), *map(str, (routers, *task))]
    started = time.perf_counter()
    with subprocess.Popen([*isolated, *script], stdout=subprocess.PIPE, text=True) as mininet:
        assert mininet.stdout is not None
        line = mininet.stdout.readline()
        seconds = time.perf_counter() - started
    await_cleanup(routers)
    return seconds, line


def mininet_chain(routers: int, hops: int, count: int) -> tuple[float, list[float]]:
    """The seconds from launch to the last reply from `hops` away, and the round trips in microseconds."""
    seconds, line = _mininet(routers, "ping", hops, count)
    round_trips = [float(milliseconds) * 1000 for milliseconds in line.split()]
    if len(round_trips) != count:
        raise RuntimeError(f"Mininet's ping got {len(round_trips)} replies of {count}")
    return seconds, round_trips


def mininet_tcp(routers: int, client: str) -> str:
    """What iperf3's `client` command prints, once the server's address has been added to it."""
    return _mininet(routers, "tcp", client)[1]


def build_ns3_chain(folder: Path) -> Path | None:
    """None if ns-3 is not installed."""
    program, source = folder / "ns3_chain", Path(__file__).with_name("ns3_chain.cc")
    libraries = [
        f"-lns3-{name}" for name in ("applications", "internet", "point-to-point", "network", "core")
    ]
    command = ["c++", "-std=c++17", "-O2", "-o", str(program), str(source), *libraries]
    is_built = shutil.which("c++") and subprocess.run(command, capture_output=True).returncode == 0
    return program if is_built else None


def ns3_chain(program: Path, routers: int, packets: int) -> float:
    """Hops a second."""
    started = time.perf_counter()
    arrived = int(
        subprocess.run([program, str(routers), str(packets)], check=True, capture_output=True).stdout
    )
    return arrived * routers / (time.perf_counter() - started)
