"""Gives each node its Click configuration: the user's, or a built-in one."""

import os
from collections.abc import Iterable

from clicknet.plan.builtin import EXTERNAL, Design, linux_config, node_config
from clicknet.plan.rip import RipPort, rip_ports
from clicknet.plan.schema import Plan, PlannedConfig
from clicknet.plan.vlans import Vlans
from clicknet.plan.wiring import BRIDGE_KINDS, Wiring
from clicknet.topology.contents import Contents
from clicknet.topology.link_settings import DEFAULT_MTU
from clicknet.topology.nodes import Node
from clicknet.units import exact_time


def add_configs(plan: Plan, contents: Contents, wiring: Wiring, vlans: Vlans) -> None:
    """Nodes with the same text share one."""
    rip = rip_ports(plan) if contents.routing == "rip" else {}
    # The same text means something else in another folder, where it finds other libraries.
    known: dict[tuple[str, str], int] = {}
    for index, node in enumerate(wiring.nodes):
        file, line = f"<{node.kind}>", 1
        if node.click and node.click.key != "forward":
            (file, line), text = node.click.place, node.click.text
        elif node.outside:
            text = EXTERNAL
        elif node.kind == "linux":
            text = linux_config(len(wiring.attached[index]))
        elif node.kind == "external":
            text = f"// No Click runs here: the frames pass through netmap's port {node.netmap}.\n"
        elif node.kind in BRIDGE_KINDS:
            text = _bridge_config(plan, wiring, index, vlans)
        else:
            mtus = tuple(_mtu_out(wiring, index, link) for link in wiring.attached[index])
            forward = (node.click.text, node.click.place) if node.click else None
            arguments = _rip_arguments(contents, node, rip[index], len(mtus)) if rip else ""
            text = node_config(Design(node.kind == "router", mtus, forward, contents.ipv6, arguments))
        key = (os.path.dirname(file) or file, text)
        if key not in known:
            known[key] = len(plan["configs"])
            plan["configs"].append({"file": file, "line": line, "text": text})
        plan["nodes"][index]["config"] = known[key]


def users_configs(contents: Contents) -> list[PlannedConfig]:
    """The Click text of a topology that may be too faulty to plan."""
    configs: list[PlannedConfig] = []
    for key, text, place in dict.fromkeys(node.click for node in contents.nodes.values() if node.click):
        if key == "forward":
            whole = node_config(Design(True, (DEFAULT_MTU,), (text, place)))
            configs.append({"file": "<router>", "line": 1, "text": whole})
        else:
            configs.append({"file": place.file, "line": place.line, "text": text})
    return configs


def _mtu_out(wiring: Wiring, index: int, link: int | None) -> int:
    if link is None:
        return DEFAULT_MTU
    ways = wiring.links[link].ways
    return int((ways.forward if wiring.ends[link][0][0] == index else ways.reverse).get("mtu", DEFAULT_MTU))


def _rip_arguments(contents: Contents, node: Node, ports: dict[int, RipPort], count: int) -> str:
    """A host listens where RIP is spoken, so that it finds another router when one fails."""
    if node.kind == "host" and all(port.mode for port in ports.values()):
        return ""
    arguments = [f"{timer.upper()} {exact_time(time)}" for timer, time in contents.rip.items()]
    arguments += ["QUIET true"] * (node.kind == "host")
    arguments += [_spaced(["ADVERTISE", *node.advertise])] * bool(node.advertise)
    for number in range(count):
        _, _, metric, mode = ports.get(number, RipPort(0, 0, 1, "hidden"))
        arguments.append(_spaced([f"eth{number}", metric > 1 and metric, mode]))
    return ", ".join(arguments)


def _bridge_config(plan: Plan, wiring: Wiring, index: int, vlans: Vlans) -> str:
    name = wiring.nodes[index].kind
    links = [
        None if link is None or plan["links"][link]["blocked"] else link for link in wiring.attached[index]
    ]
    if index in vlans.ports:
        ports = ", ".join("blocked" if link is None else str(vlans.ports[index][link]) for link in links)
        element = f"VLANSwitch({ports})"
    else:
        blocked = " ".join(str(port) for port, link in enumerate(links) if link is None)
        element = ("ValeSwitch" if name == "switch" else "ValeHub") + (blocked and f"(BLOCKED {blocked})")
    lines = [
        f"FromDevice(eth{port}) -> [{port}]{name}[{port}] -> ToDevice(eth{port});\n"
        for port in range(len(links))
    ]
    return f"{name} :: {element};\n" + "".join(lines)


def _spaced(words: Iterable[object]) -> str:
    return " ".join(str(word) for word in words if word)
