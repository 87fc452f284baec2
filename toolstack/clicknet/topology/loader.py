"""From what a user names, a topology file, a graph file or a generator, to the contents of a topology."""

import os
import re
from collections.abc import Mapping

from clicknet import units
from clicknet.errors import InputError, Place
from clicknet.topology import addresses, files, names, traffic
from clicknet.topology.base import Base
from clicknet.topology.contents import Contents
from clicknet.topology.document import Item, from_python
from clicknet.topology.events import read_event
from clicknet.topology.generators import GENERATORS, generate, is_generator
from clicknet.topology.nodes import Text, read_params
from clicknet.topology.reader import Problems, Reader

VERSION = 1
_MAX_PARAM_LENGTH = 65_536
_SETTINGS = ("name", "seed", "routing", "reroute", "ecmp", "rip", "arp", "ipv6", "pool")
_KEYS = ("version", *_SETTINGS, "params", "defaults", "base", "nodes", "links", "traffic", "events")


def load(source: str, may_be_generator: bool, overrides: Mapping[str, object]) -> tuple[Contents, Problems]:
    """What could be read, and the problems. Raises InputError where nothing can be read at all."""
    found = _open(source, "", Place(), may_be_generator)
    if isinstance(found, Base) and not found.place.file:
        contents = Contents(names.lab_name_from(re.sub(r"\s*,\s*", "-", source.strip().lower())))
    else:
        contents = Contents(names.lab_name_from(os.path.splitext(os.path.basename(source))[0]))
    reader = Reader({})
    if isinstance(found, Base):
        _read_params(reader, contents, Item({}, found.place), overrides)
        contents.start_from(reader, found)
    else:
        from clicknet.topology.yaml_reader import read_yaml

        _read_document(reader, contents, read_yaml(found, source, reader.problems), overrides)
    return contents, reader.problems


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


def _open(source: str, folder: str, named_at: Place, may_be_generator: bool) -> Base | str:
    """The base that `source` stands for, or the text of a topology file."""
    path = os.path.join(folder, source)
    may_be_generator = may_be_generator and not os.path.isfile(path)
    if may_be_generator and is_generator(source):
        return generate(source, named_at)
    if may_be_generator and source.lower().startswith("topohub:"):
        raise files.input_error(*named_at, "topohub is not supported yet; give a GraphML or GML file")
    try:
        text = files.read_text(path)
    except ValueError as error:
        problems = Problems()
        if may_be_generator and re.fullmatch(r"[A-Za-z_-]+\s*,[\s0-9,]*", source):
            problems.unknown(named_at, "generator", source.partition(",")[0], GENERATORS)
        else:
            hint = "" if os.path.exists(path) else problems.suggestion(path, files.beside(path))
            what = repr(path) if named_at.file or not path else "this file"
            problems.add(named_at if named_at.file else Place(path), f"cannot read {what}: {error}{hint}")
        raise InputError(problems) from None
    return _read_graph(text, path) or text


def _read_graph(text: str, path: str) -> Base | None:
    """The base in a graph file, which is known by its contents or else by its suffix."""
    suffix = os.path.splitext(path)[1].lower()
    is_xml = re.match(r"\s*<[?!\w]", text) is not None
    starts_as_gml = re.match(r'(?i)(?:\s|#.*+|\w++ ++(?:"[^"]*+"|[0-9.]++))*+graph\s*+\[', text) is not None
    if not (is_xml or starts_as_gml or suffix in (".gml", ".graphml")):
        return None
    from clicknet.topology.gml import read_gml
    from clicknet.topology.graph import base_from_graph
    from clicknet.topology.graphml import read_graphml

    read = read_graphml if is_xml or (suffix == ".graphml" and not starts_as_gml) else read_gml
    return base_from_graph(read(text, path), path)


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
        _read_base(reader, contents, keys["base"])
    _read_nodes(reader, contents, keys.get("nodes", absent))
    if not contents.nodes:
        contents.link_table.nodes_were_lost = True
        if not reader.problems:
            reader.problems.add(root.place, "the topology is empty; it needs 'nodes' or 'base'")
    for entry in reader.items(keys.get("links", absent), "links"):
        contents.link_table.read_entry(reader, entry)

    entries = [
        traffic.read_entry(reader, item) for item in reader.items(keys.get("traffic", absent), "traffic")
    ]
    contents.traffic = [entry for entry in entries if entry]
    if all(entries):
        traffic.find_predecessors(contents.traffic, reader.problems)
    events = [read_event(reader, item) for item in reader.items(keys.get("events", absent), "events")]
    contents.events = [event for event in events if event]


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


def _read_base(reader: Reader, contents: Contents, item: Item) -> None:
    source = reader.value(item, "base", str)
    try:
        found = None if source is None else _open(source, os.path.dirname(item.place.file), item.place, True)
    except InputError as error:
        reader.problems += error.problems
        found = None
    if isinstance(found, Base):
        found.place = item.place
        contents.start_from(reader, found)
        return
    if found is not None:
        reader.problems.add(item.place, f"base takes a generator, or a GraphML or GML file, not {source!r}")
    contents.link_table.nodes_were_lost = True


def _read_nodes(reader: Reader, contents: Contents, item: Item) -> None:
    for name, entry in reader.entries(item, "nodes").items():
        nodes = contents.read_nodes(reader, Item(name, entry.key_place), entry)
        contents.add_nodes(nodes)
        if not nodes:
            contents.link_table.nodes_were_lost = True
    if not isinstance(item.data, dict) and not item.is_null:
        contents.link_table.nodes_were_lost = True
