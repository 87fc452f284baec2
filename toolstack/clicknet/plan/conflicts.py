"""The faults that hold whatever the rest of a topology says, so that even a half-read one can be checked."""

from collections.abc import Hashable

from clicknet.errors import Place
from clicknet.topology.addresses import format_mac, looks_like_ipv6
from clicknet.topology.contents import Contents
from clicknet.topology.names import ADDRESS_REFERENCE
from clicknet.topology.reader import Problems, elsewhere


def find_conflicts(contents: Contents, problems: Problems) -> None:
    _find_reused_ports(contents, problems)
    _find_clashing_addresses(contents, problems)
    _find_shared_captures(contents, problems)
    if not contents.ipv6:
        _find_ipv6(contents, problems)
    if not contents.link_table.nodes_were_lost:
        _find_unknown_nodes(contents, problems)


def _find_reused_ports(contents: Contents, problems: Problems) -> None:
    users: dict[tuple[str, int], tuple[str, Place]] = {}
    reported: set[Place] = set()
    for link in contents.link_table.links:
        if link.ports == (None, None):
            continue
        for node, port in zip(link.endpoints, link.ports, strict=True):
            if port is None:
                continue
            name, place = users.setdefault((node, port), (link.name, link.place))
            if name != link.name and link.place not in reported:
                reported.add(link.place)
                problems.add(link.place, f"{node}:eth{port} is already used by {name}{elsewhere(place)}")


def _find_clashing_addresses(contents: Contents, problems: Problems) -> None:
    owners: dict[str, tuple[str, Place]] = {}
    # A range repeats one mistake for each of its nodes, and once is enough.
    reported: set[Hashable] = set()
    for node in contents.nodes.values():
        if not (node.addresses or node.macs):
            continue
        claims = [(prefix.host, port, place) for port, prefix, place in node.addresses]
        claims += [(format_mac(mac), port, place) for port, mac, place in node.macs]
        for address, port, place in claims:
            if address not in owners:
                owners[address] = (f"{node.name}:eth{port}", place)
            elif (address, place) not in reported:
                reported.add((address, place))
                owner, first = owners[address]
                message = f"{node.name}:eth{port} cannot have {address}: {owner} has it{elsewhere(first)}"
                problems.add(place, message)


def _find_shared_captures(contents: Contents, problems: Problems) -> None:
    writers: dict[str, str] = {}
    for link in contents.link_table.links:
        if link.capture and writers.setdefault(link.capture, link.name) != link.name:
            message = f"{writers[link.capture]} is captured to the same file; in a range, use $i"
            problems.add(link.place, message)


def _find_ipv6(contents: Contents, problems: Problems) -> None:
    for node in contents.nodes.values():
        if node.addresses or node.routes or node.advertise:
            uses = [(prefix, place) for _, prefix, place in node.addresses]
            uses += [(route.to, route.place) for route in node.routes] + [
                (one, node.place) for one in node.advertise
            ]
            for prefix, place in uses:
                if prefix.is_ipv6:
                    problems.add(place, f"{prefix} needs 'ipv6: true' at the top of the file")


def _find_unknown_nodes(contents: Contents, problems: Problems) -> None:
    mentions = [(entry.source, entry.place_of("from")) for entry in contents.traffic if entry.source]
    mentions += [(entry.to, entry.place_of("to")) for entry in contents.traffic if entry.to]
    mentions += [(event.target, event.place) for event in contents.events if not event.link]
    for node in contents.nodes.values():
        mentions += [(route.via, route.place) for route in node.routes]
        for text, place in node.params.values():
            mentions += [(reference[0], place) for reference in ADDRESS_REFERENCE.finditer(text)]
    for text, place in dict.fromkeys(mentions):
        name = text.partition(":")[0]
        if "." not in name and not looks_like_ipv6(text) and name not in contents.nodes:
            problems.unknown(place, "node", name, contents.nodes)
