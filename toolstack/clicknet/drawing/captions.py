"""Nodes and links as text."""

import re
from collections.abc import Iterator, Mapping

from clicknet.drawing.markup import shorten
from clicknet.topology.link_settings import Ways, both_written, written
from clicknet.topology.links import Link
from clicknet.topology.nodes import Node
from clicknet.units import format_rate, format_time


def node_caption(node: Node) -> str:
    """The name, which results use, and the label unless the name was made from it."""
    name, label = (re.sub(r"[\W_]", "", text).lower() for text in (node.name, node.label or ""))
    return shorten(node.name if name.startswith(label) else f"{node.name}: {node.label}", 32)


def link_caption(link: Link) -> str:
    """The little that fits beside a line: `uplink 10Mbit/1Mbit 5ms`."""
    words = [shorten(link.name, 24)] if link.is_named else []
    for field, write in (("rate_bps", format_rate), ("delay_ns", format_time)):
        values = dict.fromkeys(way.get(field, 0) for way in link.ways)
        if any(values):
            words.append("/".join(write(value) if value else "-" for value in values))
    return " ".join(words)


def settings_of(ways: Ways) -> dict[str, str]:
    """By the keys of the topology file, with dots for nesting: `reverse.qdisc.type`."""
    return dict(_flattened("", both_written(written(ways.forward), written(ways.reverse))))


def _flattened(prefix: str, keys: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for key, value in keys.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}{key}.", value)
        else:
            yield f"{prefix}{key}", str(value).lower() if isinstance(value, bool) else str(value)


def listed(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in settings.items())
