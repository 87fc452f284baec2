"""What the two ways of making domains have in common."""

import subprocess
from collections.abc import Sequence
from typing import IO, NamedTuple, Protocol

from clicknet.errors import LabError
from clicknet.xen.guests import Guest


class Domain(NamedTuple):
    id: int
    # 32 hexadecimal digits. Their start tells which lab a domain belongs to, from the moment that it exists.
    uuid: str
    is_alive: bool
    cpu_seconds: float = 0.0


class Survey(NamedTuple):
    free_memory: int
    cores: int
    # The hypervisor's own.
    command_line: str
    domains: list[Domain]


class Order(NamedTuple):
    guest: Guest
    domain_name: str
    uuid: str
    # The domain of a guest from the pool, or 0 for a new one.
    ready: int = 0


class Builder(Protocol):
    name: str

    def survey(self) -> Survey: ...

    def make(self, image: str, orders: Sequence[Order], ids: IO[bytes], locks: Sequence[int]) -> None:
        """Writes a line with each domain's id to `ids`. `locks` stay held while one may yet appear."""

    def destroy(self, ids: Sequence[int]) -> None: ...


def run(
    command: Sequence[str], given: str = "", output: IO[bytes] | None = None, keep: Sequence[int] = ()
) -> str:
    """The command's output, unless that goes to `output`. It inherits the descriptors in `keep`."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=keep,
            encoding="utf-8",
            errors="replace",
            # Ctrl-C must not catch it between making a domain and recording that.
            start_new_session=True,
        )
    except OSError as error:
        raise LabError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            printed, complaint = process.communicate(given)
        except BaseException:
            if output is not None:
                process.kill()
            process.wait()
            raise
    if process.returncode != 0:
        raise LabError(complaint.strip() or f"{command[0]} ended with status {process.returncode}")
    return printed or ""
