"""`clicknet graph`: draws a topology, or one node's Click graph."""

import os
from argparse import Namespace

from clicknet.cli.common import load_topology, protect_topology, write_output
from clicknet.cli.faults import with_click_faults
from clicknet.drawing.click_graph import ClickGraph, click_svg, parse_flat
from clicknet.drawing.dot import click_dot, topology_dot
from clicknet.errors import InputError
from clicknet.fabric import daemon
from clicknet.plan import make_plan
from clicknet.plan.schema import present_nodes
from clicknet.topology import Topology
from clicknet.topology.files import input_error
from clicknet.topology.reader import require_known

_FORMATS = {"": "svg", ".svg": "svg", ".dot": "dot", ".gv": "dot"}


@with_click_faults
def graph(options: Namespace) -> int:
    protect_topology(options)
    is_dot = (options.format or _format_of(options.output or "")) == "dot"
    topology = load_topology(options)
    if options.node is not None:
        elements = _click_graph(topology, options.node)
        text = click_dot(elements, options.node) if is_dot else click_svg(elements)
    elif is_dot:
        text = topology_dot(topology)
    else:
        from clicknet.drawing.network import topology_svg

        text = topology_svg(topology)
    return write_output(options.output, text + "\n")


def _format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _FORMATS:
        raise input_error(path, 0, f"graph writes .svg or .dot, not {suffix}; give --format to use this name")
    return _FORMATS[suffix]


def _click_graph(topology: Topology, name: str) -> ClickGraph:
    require_known("node", name, topology.nodes)
    plan = make_plan(topology)
    elements = parse_flat(daemon.flat_config(plan, present_nodes(plan)[name]))
    if not elements.elements:
        raise InputError(f"{name} has no Click elements to draw")
    return elements
