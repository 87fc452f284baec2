"""Names for the option `cls`, and to derive a router's class from. No instance of them is ever made."""

import re


class Node:
    pass


class Host(Node):
    pass


class CPULimitedHost(Host):
    pass


class OVSSwitch(Node):
    pass


OVSKernelSwitch = OVSSwitch


class TCLink:
    pass


# Mininet's own classes that only choose how it builds a host, a switch or a link.
_PLAIN = re.compile("Node|(CPULimited)?Host|(OVS|User)Switch|(OVS|Linux)Bridge|(TCU?|OVS)?Link|(TC)?Intf")


def class_name(cls: object) -> str:
    return str(getattr(cls, "__name__", type(cls).__name__))


def is_plain(cls: object) -> bool:
    return cls is None or bool(_PLAIN.fullmatch(class_name(cls)))


def is_router(cls: object) -> bool:
    """Judged by names, and by whether a method holds the command that turns forwarding on. None is run."""
    for base in getattr(cls, "__mro__", ()):
        methods = [method.__code__ for method in vars(base).values() if hasattr(method, "__code__")]
        texts = [str(constant) for method in methods for constant in method.co_consts]
        if "router" in base.__name__.lower() or any(re.search(r"ip_forward\s*=\s*1", text) for text in texts):
            return True
    return False
