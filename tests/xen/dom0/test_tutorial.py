"""The last step of docs/tutorial.md. That page and pages.py are links here, which dom0 gets as files."""

import shlex
import shutil
from pathlib import Path

from pages import steps


def test_the_middlebox_runs_as_a_unikernel(tmp_path):
    *_, last = steps(Path(__file__).with_name("tutorial.md"), tmp_path)
    # This is the machine that xen-lab would boot, so only its copying is left to do.
    xen_lab, command = last.command.split(" -- ")
    program, *options = shlex.split(xen_lab)
    assert program.endswith("/scripts/xen-lab") and set(options[::2]) == {"--copy"}
    assert "--backend xen" in command
    (tmp_path / "work").mkdir()
    for name in options[1::2]:
        shutil.copy(tmp_path / name, tmp_path / "work")
    last._replace(command=command).run(tmp_path / "work")
