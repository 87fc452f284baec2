"""Completion, in real shells on a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

SHELLS = {
    "bash": (["--norc", "-i"], ""),
    "zsh": (["-f", "-i"], "autoload compinit; compinit -u -D; "),
    "fish": (["--no-config", "-i"], ""),
}
# What is typed before the tab, and what it becomes.
LINES = {
    "tracer": "traceroute",
    "run --clock v": "run --clock virtual",
    "check my": "check my lab.yaml",
    "down d": "down demo",
    "ping --lab demo h1 ga": "ping --lab demo h1 gateway",
    "capture h1:": "capture h1:eth0",
    "link h1 h2 jit": "link h1 h2 jitter=",
    "read gateway tal\tbyte_c": "read gateway tally.byte_count",
    "elements IPFil": "elements IPFilter",
    "ping --lab gone h": "ping --lab gone h",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_commands_files_labs_nodes_and_handlers(shell, clicknet, start, write, checkout):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    start("name: demo\nbase: chain,1\nnodes: {gateway: {kind: router, forward: 'tally :: Counter'}}")
    write("", "my lab.yaml")
    flags, preparation = SHELLS[shell]
    manual = (checkout / "docs/tools.md").read_text(encoding="utf-8")
    setting_up = re.search(rf"(?m)^(.*clicknet completion {shell}.*?) +#", manual)[1]
    path = f"{Path(clicknet.program).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": os.getcwd(), "TERM": "dumb"}
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(["setsid", "--ctty", shell, *flags], env=environment, **streams)

    def answer_to(keys):
        os.write(keyboard, keys.encode())
        shown = b""
        while not (answer := re.search(rb"<<([^<>]*)>>", shown)):
            assert select.select([keyboard], [], [], 60)[0], shown
            shown += os.read(keyboard, 4096)
        return answer[1].decode().strip()

    # Ctrl-A and Ctrl-E make the completed line the arguments of echo.
    opening, closing = "echo '<''<' ", " '>''>'\r"
    try:
        answer_to(f"{preparation}{setting_up}; {opening}{closing}")
        for typed, completed in LINES.items():
            assert answer_to(f"clicknet {typed}\t\x01{opening}\x05{closing}") == f"clicknet {completed}"
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)
