"""A node, and how the keys of its entry are read."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from clicknet.errors import Place
from clicknet.topology import addresses, files, guest, names, outside, programs
from clicknet.topology.addresses import Prefix
from clicknet.topology.document import Item
from clicknet.topology.position import Position, read_position
from clicknet.topology.reader import Reader, one_or_many

_LIMIT_KEYS = ("memory", "cpu", "pin")
_ADDRESS_KEYS = ("addresses", "macs", "advertise")
_CLICK_KEYS = ("config", "click", "params", *_ADDRESS_KEYS, "backend", *_LIMIT_KEYS)
_WAYS_OUT = (*outside.KEYS, "netmap")
# A TAP device is the machine's own end of a link, which may be given these.
_TAP_KEYS = ("addresses", "macs", "routes")
_KEYS_OF_KIND = {
    "host": (*_CLICK_KEYS, "routes", "run", "ready"),
    "router": (*_CLICK_KEYS, "routes", "forward"),
    "click": _CLICK_KEYS,
    "switch": ("engine",),
    "hub": (),
    "linux": (*_ADDRESS_KEYS, "routes", *_LIMIT_KEYS, *programs.Programs._fields),
    "external": _WAYS_OUT,
}
_KEYS_OF_ALL = ("kind", "position", "label")
_KEYS = (*_KEYS_OF_ALL, *dict.fromkeys(key for keys in _KEYS_OF_KIND.values() for key in keys))
# Each of these supplies the node's Click text, so a node has at most one.
_TEXT_KEYS = ("config", "click", "forward")


class Text(NamedTuple):
    text: str
    place: Place


class ClickText(NamedTuple):
    """Click text from the key `key`. `place` is where its first line stands, with an absolute path."""

    key: str
    text: str
    place: Place


class GivenAddress(NamedTuple):
    port: int
    prefix: Prefix
    place: Place


class GivenMac(NamedTuple):
    port: int
    mac: int
    place: Place


class Route(NamedTuple):
    to: Prefix
    via: str
    place: Place


class Node(NamedTuple):
    """A node. Only `name`, `kind`, `position` and `label` are public."""

    name: str
    kind: str
    place: Place
    click: ClickText | None
    params: Mapping[str, Text]
    addresses: tuple[GivenAddress, ...]
    macs: tuple[GivenMac, ...]
    routes: tuple[Route, ...]
    advertise: tuple[Prefix, ...]
    # None leaves the choice to the lab.
    backend: str | None
    # For a Xen guest or a linux node: bytes, a percentage of one core, and that core.
    memory: int | None
    cpu: int | None
    pin: int | None
    # What runs a switch, and the port of an external node.
    engine: str | None
    netmap: str | None
    outside: outside.Outside | None
    programs: programs.Programs
    # For drawings alone.
    position: Position | None
    label: str | None

    def __repr__(self) -> str:
        return f"Node(name={self.name!r}, kind={self.kind!r})"


def node_keys(reader: Reader, entry: Item, what: str) -> dict[str, Item]:
    """The keys of an entry, which may be just a kind."""
    if isinstance(entry.data, str) and not entry.is_null:
        return {"kind": entry}
    return reader.keys(entry, what, _KEYS)


class NodeReader:
    """Reads entries over the defaults. It reads each configuration file once, however many nodes name it."""

    def __init__(self) -> None:
        self._defaults: dict[str, Item] = {}
        self._files: dict[str, ClickText] = {}

    def set_defaults(self, reader: Reader, entry: Item) -> None:
        keys = node_keys(reader, entry, "defaults.node")
        # Check them even if no node uses them, unless they only make sense within a range.
        trial = reader.for_a_trial()
        for_linux = {
            key: keys[key] for key in programs.Programs._fields if key in keys and "kind" not in keys
        }
        self.read(trial, {key: keys[key] for key in keys if key not in for_linux}, "router", entry.place)
        self.read(trial, for_linux, "linux", entry.place)
        if not trial.used_index:
            reader.problems += trial.problems
        self._defaults = keys

    def read(self, reader: Reader, keys: dict[str, Item], base_kind: str | None, place: Place) -> Node:
        """A node without its name. `base_kind` is its kind in the base, if it comes from there."""
        default_kind = _kind(reader, self._defaults)
        kind = _kind(reader, keys) or base_kind or default_kind
        given = keys | self._inherited(keys, kind, default_kind)
        kind = kind or ("click" if "config" in given or "click" in given else "host")
        if kind in _KEYS_OF_KIND:
            _check_keys_suit_kind(reader, given, kind, place)

        params: dict[str, Text] = {}
        for source in (self._defaults, keys):
            if "params" in given and "params" in source:
                params |= read_params(reader, source["params"])
        return Node(
            "",
            kind,
            place,
            self._click_text(reader, given, params),
            params,
            _addresses(reader, given["addresses"]) if "addresses" in given else (),
            _macs(reader, given["macs"]) if "macs" in given else (),
            _routes(reader, given["routes"]) if "routes" in given else (),
            _advertised(reader, given["advertise"]) if "advertise" in given else (),
            _backend(reader, given["backend"], kind) if "backend" in given else None,
            reader.optional(given, "memory", guest.parse_memory),
            reader.optional(given, "cpu", guest.parse_cpu),
            reader.optional(given, "pin", guest.parse_core),
            reader.choice(given["engine"], "engine", ("builtin", "vale")) if "engine" in given else None,
            reader.optional(given, "netmap", names.parse_netmap_port),
            outside.read(reader, given),
            programs.read(reader, given),
            read_position(reader, given["position"]) if "position" in given else None,
            reader.text(given["label"], "label") if "label" in given else None,
        )

    def _inherited(
        self, keys: dict[str, Item], kind: str | None, default_kind: str | None
    ) -> dict[str, Item]:
        """The defaults that suit the node. Click text that comes with a kind is for that kind alone."""
        suitable = ("position", "label", *_KEYS_OF_KIND.get(kind or "host", ()))
        takes_text = default_kind in (None, kind) and not any(key in keys for key in _TEXT_KEYS)
        return {
            key: item
            for key, item in self._defaults.items()
            if key in suitable and key not in keys and (takes_text or key not in _TEXT_KEYS)
        }

    def _click_text(self, reader: Reader, keys: dict[str, Item], params: dict[str, Text]) -> ClickText | None:
        given = [key for key in keys if key in _TEXT_KEYS]
        if not given:
            return None
        if len(given) > 1:
            reader.problems.add(keys[given[1]].key_place, f"give {given[0]} or {given[1]}, not both")
        key, item = given[0], keys[given[0]]
        if key == "config":
            return self._config_file(reader, item)
        text = reader.raw_text(item, key)
        if text is None:
            return None
        if key == "forward" and not text.strip():
            reader.problems.add(item.place, "forward needs Click elements")
        if "$" in text:
            leave = _left_to_click(text, reader.params or {}) | set(params)
            text = reader.substitute_in_code(text, leave, item.place)
        file = files.absolute(item.place.file or "<inline>")
        return ClickText(key, text, Place(file, item.first_text_line or 1))

    def _config_file(self, reader: Reader, item: Item) -> ClickText | None:
        written = reader.value(item, "config", str)
        if written is None:
            return None
        path = item.path_to(written)
        if path in self._files:
            return self._files[path]
        try:
            config = ClickText("config", files.read_text(path), Place(files.absolute(path), 1))
        except ValueError as error:
            if "->" in written or "\n" in written:
                reader.problems.add(item.place, "config takes a path; put Click text under the key 'click'")
            else:
                reader.problems.unreadable(item.place, path, error)
            return None
        self._files[path] = config
        return config

    def forget_files(self) -> None:
        self._files.clear()


def amended(node: Node, earlier: Node) -> Node:
    """`node`, with what a base gave to the `earlier` one where it has nothing of its own."""
    kept: dict[str, Any] = {
        key: getattr(earlier, key)
        for key in ("position", "label", *_ADDRESS_KEYS, "routes")
        if getattr(node, key) in (None, ()) and key in (*_KEYS_OF_ALL, *_KEYS_OF_KIND.get(node.kind, ()))
    }
    return node._replace(**kept)


def read_params(reader: Reader, item: Item) -> dict[str, Text]:
    params = {}
    for name, value in reader.entries(item, "params").items():
        try:
            names.parse_param_name(name)
        except ValueError as error:
            reader.problems.add(value.key_place, str(error))
        params[name] = Text(reader.text(value, name) or "", value.place)
    return params


def _kind(reader: Reader, keys: dict[str, Item]) -> str | None:
    if "kind" not in keys:
        return None
    return reader.choice(keys["kind"], "kind", _KEYS_OF_KIND) or "unknown"


def _backend(reader: Reader, item: Item, kind: str) -> str | None:
    backend = reader.choice(item, "backend", ("local", "xen"))
    if backend == "xen" and kind in _KEYS_OF_KIND and "backend" not in _KEYS_OF_KIND[kind]:
        reader.problems.add(item.place, f"{kind} nodes run in the fabric, and cannot be Xen guests")
    return backend


def _check_keys_suit_kind(reader: Reader, keys: dict[str, Item], kind: str, place: Place) -> None:
    for key, item in keys.items():
        if kind == "external" and key in _TAP_KEYS:
            if "tap" not in keys:
                reader.problems.add(item.key_place, f"{key!r} on an external node is for one with 'tap'")
        elif key not in (*_KEYS_OF_ALL, "backend") and key not in _KEYS_OF_KIND[kind]:
            kinds = " or ".join(other for other, allowed in _KEYS_OF_KIND.items() if key in allowed)
            reader.problems.add(
                item.key_place, f"{key!r} is for {_a(kinds)} node, and this is {_a(kind)} node"
            )
    if kind == "click" and "config" not in keys and "click" not in keys:
        reader.problems.add(place, "a click node needs 'config' (a path) or 'click' (the text)")
    if kind == "external" and sum(key in keys for key in _WAYS_OUT) != 1:
        reader.problems.add(
            place, "an external node needs 'netmap', 'interface', 'tap' or 'vxlan', and only one"
        )


def _a(kind: str) -> str:
    return f"an {kind}" if kind == "external" else f"a {kind}"


def _left_to_click(text: str, lab_params: Mapping[str, str]) -> set[str]:
    """The names to hand over as Click parameters instead of writing their values into `text`.

    They are those that the text declares, by `define` or for a compound, and those that name an address,
    which only the plan knows.
    """
    declarations = re.findall(r"\bdefine\s*\([^()]*|(?:\{|\|\|)[\w\s,$=]*\|", text)
    declared = re.findall(r"[(,{|]\s*(?:\w+\s+)?\$(\w+)", " ".join(declarations))
    return {*declared, *(name for name, value in lab_params.items() if names.ADDRESS_REFERENCE.search(value))}


def _by_interface(reader: Reader, item: Item, what: str) -> dict[int, Item]:
    """Entries by port number. A value that names no interface is for eth0."""
    if not isinstance(item.data, dict):
        return {} if item.is_null else {0: item}
    entries = {}
    for name, value in item.data.items():
        port = reader.value(Item(name, value.key_place), what, names.parse_port)
        if port in entries:
            reader.problems.add(value.key_place, f"{what} names eth{port} twice")
        elif port is not None:
            entries[port] = value
    return entries


def _addresses(reader: Reader, item: Item) -> tuple[GivenAddress, ...]:
    return tuple(
        GivenAddress(port, prefix, value.place)
        for port, values in _by_interface(reader, item, "addresses").items()
        for value in one_or_many(values)
        if (prefix := reader.value(value, "address", addresses.parse_interface_address))
    )


def _macs(reader: Reader, item: Item) -> tuple[GivenMac, ...]:
    return tuple(
        GivenMac(port, mac, value.place)
        for port, value in _by_interface(reader, item, "macs").items()
        if (mac := reader.value(value, "mac", addresses.parse_mac))
    )


def _routes(reader: Reader, item: Item) -> tuple[Route, ...]:
    routes: dict[Prefix, Route] = {}
    for entry in reader.items(item, "routes"):
        problems_before = len(reader.problems)
        keys = reader.keys(entry, "a route", ("to", "via"))
        to = reader.optional(keys, "to", addresses.parse_subnet)
        via = reader.optional(keys, "via", parse_destination)
        if to in routes:
            reader.problems.add(entry.place, f"there is already a route to {to}")
        elif to and via:
            routes[to] = Route(to, via, keys["via"].place)
        elif len(reader.problems) == problems_before:
            reader.problems.add(entry.place, "a route needs both 'to' and 'via'")
    return tuple(routes.values())


def _advertised(reader: Reader, item: Item) -> tuple[Prefix, ...]:
    values = [] if item.is_null else one_or_many(item)
    prefixes = (reader.value(value, "advertise", addresses.parse_subnet) for value in values)
    return tuple(dict.fromkeys(prefix for prefix in prefixes if prefix))


def parse_destination(text: str) -> str:
    """Checks the form of a node's name, an address or `NODE:IFACE:ip`."""
    if reference := names.ADDRESS_REFERENCE.fullmatch(text):
        if reference[3] not in ("ip", "ip6"):
            raise ValueError(f"{text!r} is not an IP address; write {reference[1]}:{reference[2]}:ip")
    elif re.fullmatch(r"[\w-]+:eth[0-9]+", text):
        raise ValueError(f"{text!r} is an interface; its address is {text}:ip")
    elif re.match(r"[0-9]+\.", text) or addresses.looks_like_ipv6(text):
        addresses.parse_address(text)
    else:
        names.parse_node_name(text)
    return text
