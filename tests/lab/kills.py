"""Kills a part of `clicknet run` at a seeded moment, and looks at what is left. It also runs in dom0."""

import csv
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from machine import PATH, can_have_linux_nodes, cgroups, marked_processes, until
from pcap import frames

from clicknet import Lab, Topology
from clicknet.fabric import folders

# One of its programs has left its session and its parent.
PROGRAMS = "(setsid sleep 100 &); sleep 100"
# By victim: what is in its command line, unless it is the command, and its signal.
PROCESSES = {
    "command, Ctrl-C": (None, signal.SIGINT),
    "fabric, SIGKILL": (" serve /", signal.SIGKILL),
    "keeper": ("clicknetd keep", signal.SIGKILL),
    "command, SIGKILL": (None, signal.SIGKILL),
    "program": ("^sleep 100", signal.SIGKILL),
    "command, SIGTERM": (None, signal.SIGTERM),
    "fabric, SIGTERM": (" serve /", signal.SIGTERM),
}
PHASES = ("start", "run", "stop")
CAUSES = (
    r"the lab lab has ended|cannot reach the lab|failed to start|cannot (start|build)|has (failed|stopped)"
)


def topology(backend):
    nodes = {"h3": {"backend": "local", "run": PROGRAMS}}
    if backend == "local" and can_have_linux_nodes():
        nodes["h4"] = {"kind": "linux", "run": PROGRAMS} | ({} if os.geteuid() else {"memory": "64MB"})
    return {
        "base": "chain,1",
        "nodes": nodes,
        "links": [{"link": "h1 -- r1", "capture": "link.pcap"}, *(f"{name} -- r1" for name in nodes)],
        "traffic": [
            {"type": "udp", "name": "load", "from": "h1", "to": "h2", "rate": "2kpps", "duration": "250ms"},
            {"type": "exec", "node": "h3", "run": ": >ending", "after": "load"},
        ],
    }


class Run:
    def __init__(self, folder, backend):
        folder.mkdir()
        (folder / "lab.yaml").write_text(json.dumps(topology(backend)))
        self.folder, self.mark = folder, uuid.uuid4().hex
        self.command = subprocess.Popen(
            [sys.executable, "-m", "clicknet", "run", "lab.yaml", "--backend", backend, "--out", "out"],
            cwd=folder,
            env=os.environ | {"LAB_MARK": self.mark, "PATH": PATH},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def unless_over(self, condition):
        while self.command.poll() is None and not condition():
            time.sleep(0.001)
        return time.monotonic()

    def await_phase(self, phase):
        signs = (Path(folders.path_of("lab")), self.folder / "out/links.csv", self.folder / "ending")
        return self.unless_over(signs[PHASES.index(phase)].exists)

    def signal(self, pattern, number, chance):
        """Whether there was such a process."""
        found = [] if pattern else [self.command.pid]
        for pid in marked_processes(self.mark) if pattern else ():
            with suppress(OSError):
                found += [pid] * bool(
                    re.search(pattern, Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " "))
                )
        with suppress(ProcessLookupError):
            return bool(found) and os.kill(chance.choice(found), number) is None

    def check_ending(self, victim):
        """Returns the exit status."""
        said, status = self.command.communicate(timeout=300)[0], self.command.returncode
        assert "Traceback" not in said and "panicked" not in said, said
        # A blow can come too late to matter.
        if status == 0 or (victim.startswith("command") and (self.folder / "out/result.json").exists()):
            assert json.loads((self.folder / "out/result.json").read_text())["ok"]
        elif victim.startswith("command"):
            number = PROCESSES[victim][1]
            message = {signal.SIGINT: "interrupted\n", signal.SIGTERM: "terminated\n", signal.SIGKILL: ""}[
                number
            ]
            assert status == (130 if number == signal.SIGINT else -number) and said.endswith(message), said
        else:
            assert status == 3 and re.search(CAUSES, said), said
        return status

    def check_files(self):
        # A file is empty from its making until its first write.
        for path in [path for path in self.folder.rglob("*.*") if path.stat().st_size]:
            if path.suffix == ".pcap":
                assert all(len(frame) == 1514 for _, frame in frames(path))
            elif path.suffix == ".csv":
                text = path.read_text()
                assert text.endswith("\n") and len(set(map(len, csv.reader(text.splitlines())))) == 1


def phase_lengths(folder, backend):
    run = Run(folder, backend)
    times = [*map(run.await_phase, PHASES), run.unless_over(lambda: False)]
    assert run.check_ending("nobody") == 0
    return dict(zip(PHASES, (end - start for start, end in pairwise(times)), strict=True))


def try_many(folder, count, backend, blows=None, is_clean=lambda: True):
    """`blows` has further victims: each a function that takes the chance, and says whether it has struck."""
    victims, tally, before = [*(blows or {}), *PROCESSES], Counter(), cgroups()
    lengths = phase_lengths(folder / "unharmed", backend)
    stale = 0
    with Lab(Topology.load("single,2"), backend=backend, name="other") as other:
        for seed in range(count):
            chance, victim = random.Random(seed), victims[seed % len(victims)]
            phase, run = chance.choice(PHASES), Run(folder / str(seed), backend)
            print(f"seed {seed}: {victim}, in the {phase}")
            run.await_phase(phase)
            time.sleep(chance.random() * lengths[phase])
            strike = blows[victim] if victim not in PROCESSES else partial(run.signal, *PROCESSES[victim])
            run.unless_over(partial(strike, chance))
            tally[victim, run.check_ending(victim)] += 1
            until(lambda run=run: not marked_processes(run.mark), 120)
            # That clears away a folder which a kill has left, as any next command does.
            running, dead = folders.survey()
            stale += len(dead)
            assert (running, os.listdir(folders.root())) == (["other"], ["other.lab"]) and is_clean()
            assert all(
                Path("/proc", path.name.removeprefix("clicknet-")).exists() for path in cgroups() - before
            )
            run.check_files()
            assert (other.ping("h1", "h2", count=1).received, other.stats().failures) == (1, [])
            with Lab(Topology.load("single,2"), name="lab") as successor:
                assert successor.ping("h1", "h2", count=1).received == 1
            shutil.rmtree(run.folder)
    print(*sorted(tally.items()), f"{stale} folders were left for the next command", sep="\n")
    if count >= 10 * len(victims):
        assert {victim for victim, status in tally if status} >= set(victims), "some blows never land"
