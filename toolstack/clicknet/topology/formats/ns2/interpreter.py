"""Runs a script in a safe interpreter of the real Tcl, in a child process, and answers its questions."""

import contextlib
import os
import re
import resource
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from clicknet.errors import LabError
from clicknet.topology.files import input_error

MAX_COMMANDS = 50_000_000
MAX_SECONDS = 120
MAX_SILENT_SECONDS = 10
MAX_MEMORY = 1 << 30
# All that a script says to us, which bounds what we keep of it.
MAX_MESSAGE_BYTES = 256 << 20

_HERE = Path(__file__).parent
_LIMITS = {
    "command count limit exceeded": "the script is still going after {commands:,} commands",
    "time limit exceeded": "the script is still going after {seconds} s, or {silent} s without calling ns",
}

# Takes the script's line, a question and its arguments. A ValueError becomes an error in the script.
Answerer = Callable[[int, str, list[str]], object]


def evaluate(text: str, file: str, answer: Answerer) -> int:
    """Returns the last line that was heard of, when the script ends or calls `exit`. Raises InputError."""
    tclsh = shutil.which("tclsh")
    if tclsh is None:
        raise LabError(f"reading {file} needs tclsh 8.6 or later, which is in the Debian package tcl")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".tcl") as script:
        script.write(text)
        script.flush()
        arguments: list[object] = [_HERE / "sandbox.tcl", _HERE / "prelude.tcl", script.name]
        arguments += [MAX_COMMANDS, MAX_SECONDS, MAX_SILENT_SECONDS]
        pipe = subprocess.PIPE
        with subprocess.Popen([tclsh, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=pipe) as process:
            try:
                return _converse(process, text, file, answer)
            finally:
                process.kill()


def _converse(process: subprocess.Popen[bytes], text: str, file: str, answer: Answerer) -> int:
    assert process.stdin and process.stdout and process.stderr
    # Tcl looks at its own limits only between commands, and one command can take long.
    for limit, most in (
        (resource.RLIMIT_CPU, MAX_SECONDS + 1),
        (resource.RLIMIT_AS, MAX_MEMORY),
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(PermissionError):  # A lower limit is in force.
            resource.prlimit(process.pid, limit, (most, most))
    _send(process.stdin)
    line, refusal = 0, (0, "")
    for number, question, *arguments in _messages(process.stdout, file):
        line = int(number) if re.fullmatch("[1-9][0-9]{0,8}", number) else line
        if question == "exit":
            return line
        if question == "fail":
            message, trace, *_ = *arguments, "", ""
            at = refusal[0] if message == refusal[1] else _failing_line(text, trace, line)
            limit_message = _LIMITS.get(message, "").format(
                commands=MAX_COMMANDS, seconds=MAX_SECONDS, silent=MAX_SILENT_SECONDS
            )
            hint = _hint(text, at) or answer(line, "explain", [message])
            raise input_error(file, at, limit_message or f"{' '.join(message[:300].split())}{hint}")
        try:
            value = answer(line, question, arguments)
            _send(process.stdin, "", "" if value is None else str(value))
        except (ValueError, ArithmeticError) as error:
            refusal = (line, str(error))
            _send(process.stdin, "error", str(error))
    said = " ".join(process.stderr.read(200).decode(errors="replace").split())
    limits = f"a script may take {MAX_MEMORY >> 20} MiB and {MAX_SECONDS} s"
    raise input_error(file, line, f"tclsh has ended early{f' ({said})' if said else ''}; {limits}")


def _send(pipe: IO[bytes], *words: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # The next read finds that tclsh has ended.
        # Past the buffer, whose rest would make closing the pipe fail. A pipe that blocks takes it all.
        os.write(pipe.fileno(), " ".join(f"x{word.encode().hex()}" for word in words).encode() + b"\n")


def _messages(pipe: IO[bytes], file: str) -> Iterator[list[str]]:
    room = MAX_MESSAGE_BYTES
    while (message := pipe.readline(room)).endswith(b"\n"):
        room -= len(message)
        words = [bytes.fromhex(word[1:]).decode(errors="replace") for word in message.decode().split()]
        yield words + [""] * (2 - len(words))
    if len(message) == room:
        raise input_error(
            file, 0, f"the script's calls to ns come to more than {MAX_MESSAGE_BYTES >> 20} MiB"
        )


def _hint(text: str, line: int) -> str:
    """Scripts are often pasted from slides and web pages."""
    written = "".join(text.split("\n")[line - 1 : line])
    pasted = re.search("[\xa0\u2013\u201c\u201d]", written)
    return f"; the line has the character {unicodedata.name(pasted[0])}, a letter to Tcl" if pasted else ""


def _failing_line(text: str, trace: str, otherwise: int) -> int:
    """Tcl's trace quotes the failed command, but has lines only for the procedure or statement around it."""
    lines, start = text.split("\n"), otherwise
    if in_file := re.search(r'\(file ".*" line ([0-9]{1,9})\)', trace):
        start = int(in_file[1])
    if in_procedure := re.search(r'\(procedure "(?!::ns2::|unknown")(.*)" line ([0-9]{1,9})\)', trace):
        heading = re.compile(rf"\bproc\s+{re.escape(in_procedure[1])}\s")
        defined = [at for at, line in enumerate(lines) if heading.search(line)]
        start = defined[-1] + int(in_procedure[2]) if defined else start
    quoted = re.search(r'while executing\n"(.+?)(?:\.\.\.)?"?\n', trace)
    found = [at for at, line in enumerate(lines, 1) if at >= start and quoted and quoted[1] in line]
    return found[0] if found else start
