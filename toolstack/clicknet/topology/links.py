"""Links, and how entries add and amend them."""

import os
import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from clicknet import units
from clicknet.errors import Place
from clicknet.topology import files, limits, names
from clicknet.topology.document import Item
from clicknet.topology.link_settings import SETTINGS, Ways, read_is_down, read_ways
from clicknet.topology.reader import Reader, elsewhere, one_or_many

MAX_COST = 2**24 - 1

_FORMS = ("endpoints", "chain", "star", "link")
_SETTING_KEYS = (*SETTINGS, "reverse", "cost", "routed", "state")
_KEYS = (*_FORMS, "name", "vlan", "capture", *_SETTING_KEYS)
_DASHES = re.compile(r"(?<=\s)--(?=\s)")


class Link(NamedTuple):
    """A link. Only `name` and `endpoints`, the names of its two nodes, are public."""

    name: str
    endpoints: tuple[str, str]
    # None where the planner picks the interface.
    ports: tuple[int | None, int | None]
    cost: int
    routed: bool
    ways: Ways
    place: Place
    is_down: bool = False
    # The one VLAN of an access link, or those that a trunk carries with tags.
    vlan: int | tuple[int, ...] | None = None
    # An absolute path.
    capture: str | None = None

    def __repr__(self) -> str:
        return f"Link(name={self.name!r}, endpoints={self.endpoints!r})"

    @property
    def is_named(self) -> bool:
        return " -- " not in self.name


class Settings(NamedTuple):
    """What one entry sets. None leaves a link as it is."""

    ways: Ways
    name: str | None = None
    cost: int | None = None
    routed: bool | None = None
    is_down: bool | None = None
    vlan: int | tuple[int, ...] | None = None
    capture: str | None = None

    def applied_to(self, link: Link, backwards: bool = False) -> Link:
        ways = Ways(self.ways.reverse, self.ways.forward) if backwards else self.ways
        return Link(
            self.name or link.name,
            link.endpoints,
            link.ports,
            self.cost or link.cost,
            link.routed if self.routed is None else self.routed,
            link.ways.overridden_by(ways) if ways.forward or ways.reverse else link.ways,
            link.place,
            link.is_down if self.is_down is None else self.is_down,
            self.vlan or link.vlan,
            self.capture or link.capture,
        )


class _End(NamedTuple):
    node: str
    port: int | None
    # Its `$i`, when it comes from a range.
    number: int | None


class _Target(NamedTuple):
    """A link that an entry amends, and whether the entry names its ends in the other order."""

    position: int
    backwards: bool
    number: int | None


class LinkTable:
    """The links in order. An entry with a problem changes nothing."""

    def __init__(self, nodes: Collection[str]) -> None:
        self.links: list[Link] = []
        # Set when a problem may have lost nodes or links; that a name is unknown then says nothing new.
        self.nodes_were_lost = False
        self._links_were_lost = False
        self._nodes = nodes
        self._default = Link("", ("", ""), (None, None), 1, True, Ways({}, {}), Place())
        self._named: dict[str, int] = {}
        self._between: dict[tuple[str, str], list[int]] = {}

    def set_defaults(self, reader: Reader, entry: Item) -> None:
        keys = reader.keys(entry, "defaults.link", _SETTING_KEYS)
        self._default = _read_settings(reader, keys).applied_to(self._default)

    def append(self, a: str, b: str, ports: tuple[int | None, int | None], own: Settings, at: Place) -> None:
        name, default = self._enter(a, b, own.name), self._default
        link = Link(name, (a, b), ports, default.cost, default.routed, default.ways, at, default.is_down)
        self.links.append(own.applied_to(link))

    def replace(self, links: list[Link]) -> None:
        """Parallel links are numbered anew."""
        self.links, self._named, self._between = [], {}, {}
        for link in links:
            name = self._enter(*link.endpoints, link.name if link.is_named else None)
            self.links.append(link._replace(name=name))

    def _enter(self, a: str, b: str, own_name: str | None) -> str:
        """Makes the link that comes next known, and returns its name."""
        parallel = self._between.setdefault(_pair(a, b), [])
        parallel.append(len(self.links))
        if own_name:
            self._named[own_name] = len(self.links)
        return own_name or (f"{a} -- {b}" if len(parallel) == 1 else f"{a} -- {b} ({len(parallel)})")

    def check_room_for(self, reader: Reader, entries: list[Item]) -> None:
        """Raises InputError if they stand for too many links or names, without expanding any."""
        trial, links = reader.for_a_trial(), len(self.links)
        for entry in entries:
            links += self._count_links(trial, entry)
            if links > limits.MAX_LINKS:
                raise files.input_error(*entry.place, limits.TOO_MANY_LINKS)

    def _count_links(self, trial: Reader, entry: Item) -> int:
        """How many the entry adds, if it is sound. The names in its ranges are added to the trial's."""
        keys = entry.data if isinstance(entry.data, dict) else {"endpoints": entry}
        form = next((form for form in _FORMS if form in keys and not keys[form].is_null), None)
        if form is None:
            return 0
        is_pair, members = form not in ("chain", "star"), one_or_many(keys[form])
        if not any(".." in member.data or "$" in member.data for member in members):
            return int(form != "link") if is_pair else max(len(members) - 1, 0)
        members = _split_pair(trial, keys[form]) if is_pair else members
        ends = [end for member in members if (end := trial.value(member, "endpoint", _first_and_count))]
        counts = [count for _, count in ends]
        links = 0
        if form != "link" and ends and all(first in self._nodes for first, _ in ends):
            links = max(counts) if is_pair else sum(counts) - 1
        if links <= limits.MAX_LINKS:  # Or else that is the plainer complaint.
            trial.expansion.add("names", sum(count for count in counts if count > 1), entry.place)
        return links

    def read_entry(self, reader: Reader, entry: Item) -> None:
        problems_before = len(reader.problems)
        form, keys = _form_and_keys(reader, entry)
        targets = self._targets(reader, keys[form]) if form == "link" else []
        pairs = self._pairs(reader, form, keys[form]) if form and form != "link" else []
        numbers = [t.number for t in targets] + [b.number if a.number is None else a.number for a, b in pairs]
        settings = reader.for_each_index(lambda: _read_settings(reader, keys), numbers or [1], entry.place)
        if "name" in keys:
            self._check_names(reader, settings, targets, keys["name"].place)
        if len(self.links) + len(pairs) > limits.MAX_LINKS:
            reader.problems.add(entry.place, limits.TOO_MANY_LINKS)
        if len(reader.problems) > problems_before:
            self._links_were_lost |= bool(entry.place.file) and form != "link"
            return
        for (a, b), own in zip(pairs, settings, strict=False):
            self.append(a.node, b.node, (a.port, b.port), own, entry.place)
        for target, own in zip(targets, settings, strict=False):
            link = self.links[target.position]
            if own.name:
                self._named.pop(link.name, None)
                self._named[own.name] = target.position
            self.links[target.position] = own.applied_to(link, target.backwards)

    def _check_names(
        self, reader: Reader, settings: list[Settings], targets: list[_Target], at: Place
    ) -> None:
        given = [own.name for own in settings if own.name]
        amended = {target.position for target in targets}
        if len(set(given)) < len(given):
            message = f"the name {given[0]!r} would go to several links; in a range, $i tells them apart"
            reader.problems.add(at, message)
        for name in dict.fromkeys(given):
            if name in self._named and self._named[name] not in amended:
                first = self.links[self._named[name]].place
                reader.problems.add(at, f"there is already a link named {name!r}{elsewhere(first)}")

    def _pairs(self, reader: Reader, form: str, item: Item) -> list[tuple[_End, _End]]:
        """The ends of each link that a `chain`, a `star` or a pair of endpoints stands for."""
        is_pair = form not in ("chain", "star")
        members = _split_pair(reader, item) if is_pair else one_or_many(item)
        groups, room = [], limits.MAX_LINKS + 1
        for member in members:
            groups.append(self._ends(reader, member))
            room -= len(groups[-1])
            if room < 0:
                reader.problems.add(item.place, limits.TOO_MANY_LINKS)
                return []
        if not all(groups) or (is_pair and not groups):
            return []
        ends = [end for group in groups for end in group]
        if len(ends) < 2:
            problem = f"a {form} needs at least two nodes"
        elif form == "star" and len(groups[0]) > 1:
            problem = "a star starts with its centre, which is one node"
        elif is_pair and len(groups[0]) != len(groups[1]) and min(map(len, groups)) > 1:
            problem = f"cannot pair a range of {len(groups[0])} nodes with one of {len(groups[1])}"
        else:
            pairs = _join(form, groups, ends)
            looped = next((a.node for a, b in pairs if a.node == b.node), None)
            if looped is None:
                return pairs
            problem = f"cannot link {looped} to itself"
        reader.problems.add(item.place, problem)
        return []

    def _ends(self, reader: Reader, item: Item) -> list[_End]:
        ends = reader.members(item, "endpoint", _parse_ends)
        unknown = next((end.node for end in ends if end.node not in self._nodes), None)
        if unknown is None:
            return ends
        if not self.nodes_were_lost:
            reader.problems.unknown(item.place, "node", unknown, self._nodes)
        return []

    def _targets(self, reader: Reader, item: Item) -> list[_Target]:
        """The links that `link:` names. Two nodes stand for every link between them, unless `(N)` follows."""
        text = reader.value(item, "link", str)
        if text is None:
            return []
        if text in self._named:
            return [_Target(self._named[text], False, None)]
        may_be_lost = self.nodes_were_lost or self._links_were_lost
        if "--" not in text:
            if not may_be_lost:
                reader.problems.unknown(item.place, "link", text, self._named)
            return []
        numbered = re.fullmatch(r"(.*)\(([1-9][0-9]{0,8})\)", text)
        pair = Item((numbered[1] if numbered else text).replace("$", "$$"), item.place)
        targets = []
        for a, b in self._pairs(reader, "link", pair):
            found = self._between.get(_pair(a.node, b.node), [])
            found = found[int(numbered[2]) - 1 :][:1] if numbered else found
            if a.port is not None or b.port is not None:
                reader.problems.add(item.place, "'link' takes no interface; a new link takes 'endpoints'")
                return []
            if not found:
                if not may_be_lost:
                    name = f"{a.node} -- {b.node}" + (f" ({numbered[2]})" if numbered else "")
                    reader.problems.add(item.place, f"there is no link {name} to amend; 'endpoints' adds one")
                return []
            number = b.number if a.number is None else a.number
            targets += [_Target(at, self.links[at].endpoints[0] != a.node, number) for at in found]
        return targets


def _pair(a: str, b: str) -> tuple[str, str]:
    return (a, b) if a < b else (b, a)


def _form_and_keys(reader: Reader, entry: Item) -> tuple[str | None, dict[str, Item]]:
    if not isinstance(entry.data, dict):
        return "endpoints", {"endpoints": entry}
    if any("--" in key for key in entry.data):
        reader.problems.add(entry.place, "write a link with settings like {endpoints: [a, b], rate: 1Gbit}")
        return None, {}
    keys = reader.keys(entry, "a link", _KEYS)
    forms = [key for key in keys if key in _FORMS]
    if len(forms) == 1:
        return forms[0], keys
    # An unknown key has been reported, and is probably the missing one.
    if forms or len(keys) == len(entry.data):
        reader.problems.add(entry.place, f"a link takes exactly one of {', '.join(_FORMS)}")
    return None, keys


def _split_pair(reader: Reader, item: Item) -> list[Item]:
    """The two sides of `[a, b]` or of `a -- b`."""
    if isinstance(item.data, list):
        sides = item.data
    elif (text := reader.value(item, "a link", str)) is not None:
        # Names may hold dashes, so those with space around them come first.
        parts = _DASHES.split(text) if _DASHES.search(text) else text.split("--")
        sides = [Item(part.replace("$", "$$"), item.place) for part in parts]
    else:
        return []
    if len(sides) == 2:
        return sides
    hint = "; 'chain' joins more" if len(sides) > 2 else ""
    reader.problems.add(item.place, f"a link has two ends, written like h1 -- r1{hint}")
    return []


def _parse_ends(text: str) -> list[_End]:
    nodes, colon, interface = text.partition(":")
    port = names.parse_port(interface.strip()) if colon else None
    return [_End(name, port, number) for name, number in names.expand_range(nodes.strip())]


def _first_and_count(text: str) -> tuple[str, int]:
    """Of the nodes that `_parse_ends` would give."""
    nodes = text.partition(":")[0]
    return nodes.partition("..")[0].strip(), names.count_names(nodes.strip())


def _join(form: str, groups: list[list[_End]], ends: list[_End]) -> list[tuple[_End, _End]]:
    if form == "chain":
        return list(pairwise(ends))
    if len(groups[0]) == 1:
        return [(ends[0], end) for end in ends[1:]]
    if len(groups[1]) == 1:
        return [(end, ends[-1]) for end in groups[0]]
    return list(zip(groups[0], groups[1], strict=True))


def _read_settings(reader: Reader, keys: dict[str, Item]) -> Settings:
    return Settings(
        read_ways(reader, keys),
        reader.optional(keys, "name", _parse_name),
        reader.optional(keys, "cost", _parse_cost),
        reader.optional(keys, "routed", units.parse_boolean),
        read_is_down(reader, keys),
        _read_vlan(reader, keys["vlan"]) if "vlan" in keys else None,
        reader.optional(keys, "capture", lambda text: _parse_capture(text, keys["capture"])),
    )


def _read_vlan(reader: Reader, item: Item) -> int | tuple[int, ...] | None:
    ids = [
        reader.value(one, "vlan", lambda text: units.parse_integer(text, 1, 4094))
        for one in one_or_many(item)
    ]
    if not ids:
        reader.problems.add(item.place, "vlan takes a number, or a list of them")
    return tuple(sorted({id for id in ids if id})) if isinstance(item.data, list) else ids[0]


def _parse_capture(text: str, item: Item) -> str:
    path = files.absolute(item.path_to(text))
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path)):
        raise ValueError(
            f"{text!r} is {'a folder' if os.path.isdir(path) else 'in a folder that does not exist'}"
        )
    return path


def _parse_name(text: str) -> str:
    if " -- " in text:
        raise ValueError(f"{text!r} would be taken for a pair of nodes")
    return names.parse_label(text)


def _parse_cost(text: str) -> int:
    return units.parse_integer(text, 1, MAX_COST)
