"""The names of labs, nodes, interfaces and parameters, and ranges of nodes. Parsers raise ValueError."""

import re

from clicknet.topology.limits import MAX_NODES

MAX_NAME_LENGTH = 63
MAX_PORTS = 65_536

# NODE:IFACE:ip, :ipnet, :ip6, :ip6net or :eth, anywhere in a text.
ADDRESS_REFERENCE = re.compile(r"(?<![\w:-])([\w-]+):(eth[0-9]{1,9}):(ip6?net|ip6?|eth)(?![\w:])", re.ASCII)

_NODE_NAME = re.compile(r"[A-Za-z0-9_-]+")


def parse_node_name(text: str) -> str:
    if not _NODE_NAME.fullmatch(text):
        raise ValueError(f"{text!r} is not a node name, which has only letters, digits, '-' and '_'")
    if len(text) > MAX_NAME_LENGTH:
        raise ValueError(f"the name {text!r} is longer than {MAX_NAME_LENGTH} characters")
    return text


def parse_label(text: str) -> str:
    """The name of a link or a traffic entry, which is free text on one line."""
    if not text or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError(f"{text!r} is not a name, as it is empty or holds a control character")
    return text


def parse_lab_name(text: str) -> str:
    """A lab's name is safe as the name of a file."""
    if "/" in parse_label(text) or text.startswith("."):
        raise ValueError(f"{text!r} cannot name a lab, as it holds a '/' or starts with a '.'")
    if len(text.encode()) > MAX_NAME_LENGTH:
        raise ValueError(f"{text!r} is longer than {MAX_NAME_LENGTH} bytes")
    return text


def lab_name_from(stem: str) -> str:
    printable = "".join(character if character.isprintable() else "-" for character in stem)
    return printable.lstrip(". ").encode()[:MAX_NAME_LENGTH].decode(errors="ignore").strip() or "lab"


def printable(text: str) -> str:
    """The text on one line, with escapes for what could steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def parse_param_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError(
            f"{text!r} is not a parameter name: it has letters, digits and '_', no digit first and no '$'"
        )
    return text


def parse_port(text: str) -> int:
    """The N of `ethN`, or of a bare N as in ClickOS."""
    match = re.fullmatch(r"(?ai)(?:eth)?([0-9]{1,9})", text)
    if not match or int(match[1]) >= MAX_PORTS:
        raise ValueError(f"{text!r} is not an interface; they are eth0 to eth{MAX_PORTS - 1}")
    return int(match[1])


def expand_range(text: str) -> list[tuple[str, int | None]]:
    """The names that `r1..r8` stands for, each with its number. A plain name has no number."""
    if ".." not in text:
        return [(parse_node_name(text), None)]
    prefix, numbers, width, suffix = _parse_range(text)
    return [(f"{prefix}{number:0{width}}{suffix}", number) for number in numbers]


def count_names(text: str) -> int:
    """How many names `expand_range` would give."""
    return len(_parse_range(text)[1]) if ".." in text else 1


def _parse_range(text: str) -> tuple[str, range, int, str]:
    """What comes before the number, the numbers, their least width, and what comes after."""
    first, _, last = (part.strip() for part in text.partition(".."))
    if not (_NODE_NAME.fullmatch(first) and _NODE_NAME.fullmatch(last)):
        raise ValueError(f"{text!r} is not a range; write it like r1..r8")
    # The odd parts are the runs of digits.
    low, high = (re.split("([0-9]+)", parse_node_name(name)) for name in (first, last))
    if last.isdigit() and len(low) > 1 and not low[-1]:
        high = [*low[:-2], last, ""]
    differing = [at for at, (a, b) in enumerate(zip(low, high, strict=False)) if a != b] or [len(low) - 2]
    at = differing[0]
    if len(low) != len(high) or len(low) == 1 or len(differing) > 1 or at % 2 == 0:
        raise ValueError(f"the ends of the range {text!r} must differ in just one number, like r1..r8")
    start, stop, width = int(low[at]), int(high[at]), len(low[at])
    if stop < start:
        raise ValueError(f"the range {text!r} runs backwards")
    if stop - start >= MAX_NODES:
        raise ValueError(f"the range {text!r} has more than {MAX_NODES:,} nodes")
    if f"{stop:0{width}}" != high[at]:
        raise ValueError(f"the ends of the range {text!r} are padded with zeros to different widths")
    parse_node_name("".join(high))
    return "".join(low[:at]), range(start, stop + 1), width, "".join(low[at + 1 :])


def parse_netmap_port(text: str) -> str:
    """An interface, a port of a VALE switch, or an end of a pipe. netmap's tools write `netmap:eth1`."""
    name = text.removeprefix("netmap:")
    port = r"vale\w{0,11}:[\w.-]+" if name.startswith("vale") else r"[\w.-]{1,15}"
    if not re.fullmatch(rf"(?a){port}([{{}}]\w+)?", name) or len(name) > 63:
        raise ValueError(
            f"{text!r} is not a netmap port, such as eth1 or vale0:p1; "
            "the name of an interface or a switch has at most 15 characters"
        )
    return name
