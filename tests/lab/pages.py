"""Follows a page of the manual as a reader would. `tests/xen/dom0` has a link to this file."""

import re
import subprocess
from typing import NamedTuple


class Step(NamedTuple):
    command: str
    # What the page shows of its output. `...` stands for any text.
    shown: str

    def run(self, folder, environment=None):
        ended = subprocess.run(
            ["sh", "-c", self.command],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert ended.returncode == 0, f"$ {self.command}\n{ended.stdout}{ended.stderr}"
        self.check(ended.stdout)

    def check(self, output):
        pattern = ".*".join(re.escape(part) for part in " ".join(self.shown.split()).split("..."))
        assert re.fullmatch(pattern, " ".join(output.split())), f"$ {self.command}\n{output}"


def blocks(page):
    """The language and the text of each block of code."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))


def steps(page, folder):
    """The commands of the `console` blocks. On the way, it writes each block that starts with a name."""
    for language, text in blocks(page):
        if language == "console":
            yield from (Step(*step.split("\n", 1)) for step in re.split(r"(?m)^\$ ", text)[1:])
        elif name := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            (folder / name[1]).write_text(text, encoding="utf-8")
