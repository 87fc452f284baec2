"""A topology as the text of a topology file."""

import json
import os
from typing import Any

import yaml

from clicknet import units
from clicknet.topology.addresses import format_mac
from clicknet.topology.contents import DEFAULT_POOL, Contents
from clicknet.topology.events import Event
from clicknet.topology.guest import MEBIBYTE
from clicknet.topology.link_settings import Way, Ways, both_written, written
from clicknet.topology.links import Link
from clicknet.topology.loader import VERSION
from clicknet.topology.names import printable
from clicknet.topology.nodes import Node
from clicknet.topology.programs import written_mount
from clicknet.topology.traffic import DEFAULTS, Traffic, source_key


class _Code(str):
    """Text whose dollar signs are Click's or the shell's, and must not be escaped."""


def to_yaml(contents: Contents, folder: str) -> str:
    """The text for a file in `folder`, to which its paths are relative."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    root = _yaml_node(_document(contents, folder), 0)
    text: str = yaml.serialize(root, Dumper=dumper, allow_unicode=True, width=4096)
    return text


def to_json(contents: Contents, folder: str) -> str:
    """As `to_yaml`."""
    return json.dumps(_escaped(_document(contents, folder)), indent=2) + "\n"


def omissions_as_comments(contents: Contents) -> str:
    heading = ["Not carried over:"] if contents.omissions else []
    return "".join(f"# {printable(line)}\n" for line in heading + [f"  {one}" for one in contents.omissions])


def _document(contents: Contents, folder: str) -> dict[str, Any]:
    document = {
        "version": VERSION,
        "name": contents.name,
        "seed": contents.seed,
        "routing": contents.routing,
        "reroute": contents.reroute or None,
        "ecmp": None if contents.ecmp else False,
        "rip": {timer: units.exact_time(time) for timer, time in contents.rip.items()},
        "arp": contents.arp,
        "ipv6": contents.ipv6 or None,
        "pool": None if contents.pool == DEFAULT_POOL else str(contents.pool),
        "params": {name: param.text for name, param in contents.params.items()},
        "nodes": {name: _node(node, folder) for name, node in contents.nodes.items()},
        "links": [_link(link, folder) for link in contents.link_table.links],
        "traffic": [_traffic(entry) for entry in contents.traffic],
        "events": [_event(event, folder) for event in contents.events],
    }
    return _given(document)


def _escaped(value: object) -> object:
    """With every dollar sign doubled that would otherwise start a parameter."""
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if isinstance(value, int | float | _Code):
        return value
    return str(value).replace("$", "$$")


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value not in (None, [], {})}


def _yaml_node(value: object, depth: int) -> yaml.Node:
    """Collections inside an entry go on one line, and so do entries that hold only short scalars."""
    if isinstance(value, dict):
        pairs = [(_yaml_node(key, depth), _yaml_node(item, depth + 1)) for key, item in value.items()]
        simple = all(isinstance(item, yaml.ScalarNode) and not item.style for _, item in pairs)
        return yaml.MappingNode(
            "tag:yaml.org,2002:map", pairs, flow_style=depth > 2 or (depth == 2 and simple)
        )
    if isinstance(value, list):
        items = [_yaml_node(item, depth + 1) for item in value]
        return yaml.SequenceNode("tag:yaml.org,2002:seq", items, flow_style=depth > 2)
    if isinstance(value, int):
        return yaml.ScalarNode(f"tag:yaml.org,2002:{type(value).__name__}", str(value).lower())
    if isinstance(value, float):
        # YAML 1.1 wants a point in every float.
        digits = repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
        return yaml.ScalarNode("tag:yaml.org,2002:float", digits)
    text = str(_escaped(value))
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


def _node(node: Node, folder: str) -> object:
    keys: dict[str, Any] = {"kind": node.kind, "label": node.label}
    keys["position"] = [int(at) if at.is_integer() and abs(at) < 1e16 else at for at in node.position or ()]
    if node.click and node.click.key == "config":
        keys["config"] = os.path.relpath(node.click.place.file, folder)
    elif node.click:
        keys[node.click.key] = _Code(node.click.text)
    keys["params"] = {name: param.text for name, param in node.params.items()}
    keys["addresses"] = {}
    for address in node.addresses:
        keys["addresses"].setdefault(f"eth{address.port}", []).append(str(address.prefix))
    keys["macs"] = {f"eth{mac.port}": format_mac(mac.mac) for mac in node.macs}
    keys["routes"] = [{"to": str(route.to), "via": route.via} for route in node.routes]
    keys["advertise"] = [str(prefix) for prefix in node.advertise]
    keys["backend"] = node.backend
    keys["memory"] = node.memory and f"{node.memory // MEBIBYTE}MB"
    keys["cpu"] = node.cpu and f"{node.cpu}%"
    keys["pin"] = node.pin
    keys["engine"] = node.engine
    keys["netmap"] = node.netmap
    run, ready, is_router, root, mounts = node.programs
    keys |= {
        "run": run and _Code(run.text),
        "ready": ready and _Code(ready.text),
        "router": is_router or None,
    }
    keys["root"] = root and os.path.relpath(root, folder)
    keys["mounts"] = [written_mount(mount, folder) for mount in mounts]
    keys = _given(keys | (node.outside or {}))
    return keys if len(keys) > 1 else node.kind


def _link(link: Link, folder: str) -> object:
    ends = zip(link.endpoints, link.ports, strict=True)
    endpoints = [node if port is None else f"{node}:eth{port}" for node, port in ends]
    settings = _given(
        {
            "name": link.name if link.is_named else None,
            "cost": None if link.cost == 1 else link.cost,
            "routed": None if link.routed else False,
            "state": "down" if link.is_down else None,
            "vlan": list(link.vlan) if isinstance(link.vlan, tuple) else link.vlan,
            "capture": link.capture and os.path.relpath(link.capture, folder),
            **_ways(link.ways, folder),
        }
    )
    # A name made of dashes would be taken for the dashes between the ends.
    pair = endpoints if "--" in link.endpoints else " -- ".join(endpoints)
    return {"endpoints": pair, **settings} if settings else pair


def _ways(ways: Ways, folder: str) -> dict[str, object]:
    return both_written(_way(ways.forward, folder), _way(ways.reverse, folder))


def _way(way: Way, folder: str) -> dict[str, object]:
    trace = {"trace": os.path.relpath(way["trace"]["file"], folder)} if way.get("trace") else {}
    return written(way) | trace


def _event(event: Event, folder: str) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "at": units.exact_time(event.at_ns),
        "link" if event.link else "node": event.target,
    }
    if event.link:
        state = {True: "down", False: "up", None: None}[event.link.is_down]
        return _given(keys | {"state": state} | _ways(event.link.ways, folder))
    write = {handler: _Code(value) for handler, value in event.write.items()}
    return _given(keys | {"state": event.state, "write": write})


def _traffic(entry: Traffic) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "type": entry.type,
        "name": entry.name,
        source_key(entry.type): entry.source,
        "to": entry.to,
        "after": entry.after,
    }
    changed = {key: value for key, value in entry.settings.items() if value != DEFAULTS[entry.type][key]}
    for key, value in _given({"start_ns": entry.start_ns, "timeout_ns": entry.timeout_ns, **changed}).items():
        if key.endswith("_ns"):
            keys[key.removesuffix("_ns")] = units.exact_time(value)
        elif key == "run":
            keys[key] = _Code(value.text)
        elif key == "rate":
            keys[key] = units.exact_rate(value["bps"]) if "bps" in value else f"{value['pps']!r}pps"
        else:
            keys[key] = units.exact_percentage(value) if key == "tolerance" else value
    comparisons: dict[str, list[str]] = {}
    for expectation in entry.expect:
        comparisons.setdefault(expectation.field, []).append(expectation.expected)
    keys["expect"] = {field: each[0] if len(each) == 1 else each for field, each in comparisons.items()}
    return _given(keys)
