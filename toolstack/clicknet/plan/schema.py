"""The shape of a plan, which is plain JSON."""

from typing import Any, NotRequired, TypedDict

from clicknet.topology.link_settings import Way

REMOVED = "removed"


class PlannedConfig(TypedDict):
    """Click text, and where its first line stands. A built-in one has a file such as `<router>`."""

    file: str
    line: int
    text: str


class PlannedInterface(TypedDict):
    mac: str
    # With prefix lengths. The first is in the subnet of the interface's segment.
    addresses: list[str]
    addresses6: NotRequired[list[str]]


class PlannedRoute(TypedDict):
    to: str
    port: int
    via: str


class PlannedNode(TypedDict):
    name: str
    # REMOVED for one that `apply` has taken out.
    kind: str
    # An index into the plan's `configs`.
    config: int
    params: dict[str, str]
    # Index N is ethN.
    interfaces: list[PlannedInterface]
    routes: list[PlannedRoute]
    advertise: list[str]
    # These are there only if the topology gives them. `memory` is bytes, and `cpu` a percentage.
    backend: NotRequired[str]
    memory: NotRequired[int]
    cpu: NotRequired[int]
    pin: NotRequired[int]
    engine: NotRequired[str]
    netmap: NotRequired[str]
    outside: NotRequired[dict[str, Any]]
    # Each has `text` and `directory`.
    run: NotRequired[dict[str, str]]
    ready: NotRequired[dict[str, str]]
    # For a linux node: whether it forwards, and what it sees and may use.
    sandbox: NotRequired[dict[str, Any]]


class PlannedLink(TypedDict):
    name: str
    # Two of [node index, port].
    ends: list[list[int]]
    # The links that switches, hubs and click nodes join into one subnet share a number.
    segment: int
    cost: int
    routed: bool
    # Kept out of use, to break a loop of switches.
    blocked: bool
    # From the first end to the second, then back.
    ways: list[Way]
    # These are there only where they hold. `tagged` are the further segments that it carries in VLANs.
    tagged: NotRequired[list[int]]
    down: NotRequired[bool]
    capture: NotRequired[str]
    # `apply` has taken it out, and its ends mean nothing.
    removed: NotRequired[bool]


class Plan(TypedDict):
    name: str
    seed: int
    routing: str
    arp: str
    reroute: bool
    ecmp: bool
    # What sets its MAC addresses apart from those of a lab at the other end of a tunnel.
    mac_salt: NotRequired[int]
    # The topology's, if it has any, for configurations that are swapped in.
    params: NotRequired[dict[str, str]]
    configs: list[PlannedConfig]
    nodes: list[PlannedNode]
    links: list[PlannedLink]


def present_nodes(plan: Plan) -> dict[str, int]:
    """The index of each node, by its name."""
    return {node["name"]: index for index, node in enumerate(plan["nodes"]) if node["kind"] != REMOVED}


def present_links(plan: Plan) -> dict[int, PlannedLink]:
    return {index: link for index, link in enumerate(plan["links"]) if "removed" not in link}
