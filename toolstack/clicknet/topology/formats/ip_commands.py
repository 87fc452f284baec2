"""The addresses and routes that plain `ip` commands would set. Nothing is run."""

import re
import shlex

from clicknet.topology.formats.machines import Machine, StaticRoute

_LONGEST_COMMAND = 10_000


def apply_commands(machine: Machine, text: str, line: int) -> list[str]:
    """Returns the commands that were not understood."""
    commands = [text]
    if script := re.fullmatch(r"""(?s)\S*sh\s+-c\s+(?:'([^']*)'|"([^"]*)")""", text):
        commands = re.split(r"&&|[;\n]", script[script.lastindex or 1].replace("\\\n", " "))
    return [one.strip() for one in commands if one.strip() and not _apply(machine, _words(one), line)]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command) if len(command) <= _LONGEST_COMMAND else []
    except ValueError:
        return []


def _apply(machine: Machine, words: list[str], line: int) -> bool:
    words = [word for word in words if word not in ("-4", "-6")]
    if len(words) < 4 or words[0].rpartition("/")[2] != "ip" or not words[1]:
        return False
    _, subject, verb, *rest = words
    device = _take(rest, "dev")
    # `ip` takes any beginning of a word for the word.
    is_adding = verb in ("a", "add", "replace")
    if "address".startswith(subject) and is_adding and device and len(rest) == 1:
        machine.interface(device, line).addresses.append(_with_length(rest[0]))
        return True
    if "route".startswith(subject) and is_adding and (via := _take(rest, "via")) and len(rest) == 1:
        machine.routes.append(StaticRoute(rest[0], via, line))
        return True
    if "link".startswith(subject) and verb in ("s", "set"):
        mac, mtu = _take(rest, "address"), _take(rest, "mtu")
        names = [word for word in (device, *rest) if word not in ("", "up")]
        if len(names) == 1:
            interface = machine.interface(names[0], line)
            interface.mac, interface.mtu = mac or interface.mac, mtu or interface.mtu
            return True
    return False


def _take(words: list[str], option: str) -> str:
    """Removes an option from `words`, and returns its value."""
    if option not in words[:-1]:
        return ""
    at = words.index(option)
    value = words[at + 1]
    del words[at : at + 2]
    return value


def _with_length(address: str) -> str:
    return address if "/" in address else f"{address}/{128 if ':' in address else 32}"
