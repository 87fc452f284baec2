"""From what a user names, a topology file, a graph file or a generator, to the contents of a topology."""

import contextlib
import os
import re
from collections.abc import Collection, Mapping

from clicknet import units
from clicknet.errors import InputError, Place
from clicknet.topology import addresses, files, formats, limits, names, traffic
from clicknet.topology.base import Base
from clicknet.topology.contents import Contents
from clicknet.topology.document import Item, from_python
from clicknet.topology.draft import Draft
from clicknet.topology.events import read_event
from clicknet.topology.nodes import Text, read_params
from clicknet.topology.reader import Problems, Reader
from clicknet.topology.sources import open_source

VERSION = 1
_MAX_PARAM_LENGTH = 65_536
_SETTINGS = ("name", "seed", "routing", "reroute", "ecmp", "rip", "arp", "ipv6", "pool")
_KEYS = ("version", *_SETTINGS, "params", "defaults", "base", "nodes", "links", "traffic", "events")


def load(source: str, may_be_generator: bool, overrides: Mapping[str, object]) -> tuple[Contents, Problems]:
    """What could be read, and the problems. Raises InputError where nothing can be read at all."""
    found = open_source(source, "", Place(), may_be_generator)
    if isinstance(found, str):
        return _load_text(found, source, overrides)
    is_file = found.place.file == source and not source.lower().startswith(formats.TOPOHUB)
    name = _stem(source) if is_file else re.sub(r"\s*[,:/]\s*", "-", source.strip().lower())
    return load_base(found, name, overrides)


def _load_text(text: str, path: str, overrides: Mapping[str, object]) -> tuple[Contents, Problems]:
    module = formats.format_of(text, path)
    may_be_own = re.search(r"""\b(nodes|base)["']?\s*:(?!:)""", text)
    if path.lower().endswith(".click") and not may_be_own:
        message = (
            "this is a Click configuration; run it with `clicknet click`, or give it to a node as `config`"
        )
        raise files.input_error(path, 0, message)
    if module is None:
        return _load_own(text, path, overrides)
    # A valid topology file is one whatever its name.
    if may_be_own:
        with contextlib.suppress(InputError):
            contents, problems = _load_own(text, path, overrides)
            if not problems:
                return contents, problems
    return load_base(formats.read_file(text, path, module), _stem(path).removesuffix(".clab"), overrides)


def _load_own(text: str, path: str, overrides: Mapping[str, object]) -> tuple[Contents, Problems]:
    from clicknet.topology.yaml_reader import read_yaml

    contents, reader = Contents(names.lab_name_from(_stem(path))), Reader({})
    _read_document(reader, contents, read_yaml(text, path, reader.problems), overrides)
    return contents, reader.problems


def load_base(base: Base | Draft, name: str, overrides: Mapping[str, object]) -> tuple[Contents, Problems]:
    contents, reader = Contents(names.lab_name_from(name)), Reader({})
    _read_params(reader, contents, Item({}, base.place), overrides)
    if isinstance(base, Base):
        contents.start_from(reader, base)
    else:
        _start_from_draft(reader, contents, base, ())
    return contents, reader.problems


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def read_setting(reader: Reader, contents: Contents, key: str, item: Item) -> None:
    """Sets one of the top-level keys that hold for the whole lab."""
    value: object
    if key == "name":
        value = reader.value(item, key, names.parse_lab_name)
    elif key == "seed":
        value = reader.value(item, key, lambda text: units.parse_integer(text, 0, 2**64 - 1))
    elif key == "routing":
        value = reader.choice(item, key, ("static", "rip", "none"))
    elif key in ("reroute", "ecmp", "ipv6"):
        value = reader.value(item, key, units.parse_boolean)
    elif key == "rip":
        timers = reader.keys(item, key, ("update", "hold"))
        value = {name: reader.value(timer, name, _parse_timer) for name, timer in timers.items()}
    elif key == "arp":
        value = reader.choice(item, key, ("static", "dynamic"))
    else:
        value = reader.value(item, key, addresses.parse_pool)
        contents.pool_place = item.place
    if value is not None:
        setattr(contents, key, value)


def _read_document(reader: Reader, contents: Contents, root: Item, overrides: Mapping[str, object]) -> None:
    if isinstance(root.data, dict) and "version" in root.data:
        _check_version(root.data["version"])
    keys = reader.keys(root, "a topology file", _KEYS)
    absent = Item("", root.place, style="")
    _read_params(reader, contents, keys.get("params", absent), overrides)
    for key in _SETTINGS:
        if key in keys:
            read_setting(reader, contents, key, keys[key])

    defaults = reader.keys(keys.get("defaults", absent), "defaults", ("node", "link"))
    if "node" in defaults:
        contents.node_reader.set_defaults(reader, defaults["node"])
    if "link" in defaults:
        contents.link_table.set_defaults(reader, defaults["link"])
    if "base" in keys:
        _read_base(reader, contents, keys["base"], keys)
    _read_nodes(reader, contents, keys.get("nodes", absent))
    if not contents.nodes:
        contents.link_table.nodes_were_lost = True
        if not reader.problems:
            reader.problems.add(root.place, "the topology is empty; it needs 'nodes' or 'base'")
    lists = (reader.items(keys.get(key, absent), key) for key in ("links", "traffic", "events"))
    _read_entries(reader, contents, *lists)


def _read_entries(
    reader: Reader, contents: Contents, links: list[Item], flows: list[Item], changes: list[Item]
) -> None:
    for key, items in (("traffic", flows), ("events", changes)):
        if len(items) > limits.MAX_ENTRIES:
            raise files.input_error(*items[limits.MAX_ENTRIES].place, limits.TOO_MANY_ENTRIES[key])
    contents.link_table.check_room_for(reader, links)
    for link in links:
        contents.link_table.read_entry(reader, link)
    entries = [traffic.read_entry(reader, item) for item in flows]
    contents.traffic += [entry for entry in entries if entry]
    if all(entries):
        traffic.find_predecessors(contents.traffic, reader.problems)
    events = [read_event(reader, item) for item in changes]
    contents.events += [event for event in events if event]


def _check_version(item: Item) -> None:
    """Nothing else in a file of another version can be judged, so this stops at once."""
    reader = Reader()
    version = reader.value(item, "version", lambda text: units.parse_integer(text, 1, 10**9))
    if version not in (None, VERSION):
        reader.problems.add(item.place, f"this clicknet reads version {VERSION}, and the file is {version}")
    reader.problems.raise_any()


def _read_params(reader: Reader, contents: Contents, item: Item, overrides: Mapping[str, object]) -> None:
    """Each parameter may use those above it. An override is taken literally."""
    declared = reader.entries(item, "params")
    given = reader.entries(from_python(overrides), "params")
    for name in given:
        if name not in declared:
            hint = reader.problems.suggestion(name, declared)
            reader.problems.add(Place(item.place.file), f"the topology declares no parameter {name!r}{hint}")
    reader.params = values = dict[str, str]()
    for name, value in declared.items():
        param = read_params(reader, Item({name: value}))[name]
        if name in given:
            param = Text(reader.raw_text(given[name], name) or "", value.place)
        if name == "i":
            reader.problems.add(value.key_place, "$i is the number in a range, and cannot be a parameter")
        if len(param.text) > _MAX_PARAM_LENGTH:
            reader.problems.add(value.place, f"{name} is longer than {_MAX_PARAM_LENGTH:,} characters")
            param = Text("", value.place)
        contents.params[name], values[name] = param, param.text


def _parse_timer(text: str) -> int:
    time = units.parse_time(text)
    if time < 10_000_000:
        raise ValueError(f"{text} is less than 10ms")
    return time


def _read_base(reader: Reader, contents: Contents, item: Item, given: Collection[str]) -> None:
    source, folder = reader.value(item, "base", str), os.path.dirname(item.place.file)
    try:
        found = None if source is None else open_source(source, folder, item.place, True)
        if source and isinstance(found, str) and (module := formats.format_of(found, source)):
            found = formats.read_file(found, os.path.join(folder, source), module)
    except InputError as error:
        reader.problems += error.problems
        found = None
    if isinstance(found, Base):
        found.place = item.place
        contents.start_from(reader, found)
    elif isinstance(found, Draft):
        _start_from_draft(reader, contents, found, {"name", *given})
    else:
        if found is not None:
            message = f"base takes a generator or another program's file, not {source!r}"
            reader.problems.add(item.place, message)
        contents.link_table.nodes_were_lost = True


def _start_from_draft(reader: Reader, contents: Contents, draft: Draft, overridden: Collection[str]) -> None:
    for key, item in draft.settings.items():
        if key not in overridden:
            read_setting(reader, contents, key, item)
    if not draft.nodes:
        reader.problems.add(draft.place, "there are no nodes in this file")
    _read_nodes(reader, contents, Item(draft.nodes))
    _read_entries(reader, contents, draft.links, draft.traffic, draft.events)
    contents.allow_amendments()
    contents.omissions += draft.omissions
    if not reader.problems and any(
        node.addresses or node.macs or node.routes for node in contents.nodes.values()
    ):
        from clicknet.topology.fitting import fit_addresses

        fit_addresses(contents)
    contents.omissions = sorted(dict.fromkeys(contents.omissions), key=lambda omission: omission.place)


def _read_nodes(reader: Reader, contents: Contents, item: Item) -> None:
    entries = reader.entries(item, "nodes")
    _check_room_for_nodes(reader.for_a_trial(), entries)
    for name, entry in entries.items():
        nodes = contents.read_nodes(reader, Item(name, entry.key_place), entry)
        contents.add_nodes(nodes)
        if not nodes:
            contents.link_table.nodes_were_lost = True
            if len(contents.nodes) == limits.MAX_NODES:
                break
    if not isinstance(item.data, dict) and not item.is_null:
        contents.link_table.nodes_were_lost = True


def _check_room_for_nodes(trial: Reader, entries: dict[str, Item]) -> None:
    """Raises InputError, without expanding any range."""
    nodes = 0
    for name, entry in entries.items():
        if ".." in name or "$" in name:
            nodes += trial.value(Item(name, entry.key_place), "node", names.count_names) or 0
        else:
            nodes += 1
        if nodes > limits.MAX_NODES:
            raise files.input_error(*entry.key_place, limits.TOO_MANY_NODES)
