"""The networks of the topohub package, by names such as `topozoo/Abilene`."""

from pathlib import Path
from typing import Any

from clicknet.errors import InputError, Place
from clicknet.topology.base import Base
from clicknet.topology.files import input_error
from clicknet.topology.formats.graph import NANOSECONDS_PER_KM
from clicknet.topology.labels import node_names
from clicknet.topology.reader import Problems


def read(name: str, named_at: Place) -> Base:
    try:
        import topohub
    except ImportError:
        raise input_error(*named_at, "topohub: names need a package; run `pip install topohub`") from None
    key = _find(name.strip(), Path(topohub.__file__).parent / "data", named_at)
    network = topohub.get(key)
    nodes, base = network["nodes"], Base(named_at)
    labels = {str(node["id"]): str(node.get("name", "")) for node in nodes}
    names = node_names(labels)
    for node in nodes:
        label, own = labels[str(node["id"])], base.add_node(names[str(node["id"])], "router")
        base.looks[own] = ((node["pos"][0], node["pos"][1]), label if label not in ("", own) else None)

    omissions = Problems()
    # Gabriel graphs lie on a plane. All other lengths take positions for degrees, even those of a drawing.
    has_lengths = key.startswith("gabriel/") or all(map(_is_on_earth, nodes))
    if not has_lengths:
        omissions.add(named_at, f"{key}: its links' lengths, as its positions are not on a map")
    if network["graph"].get("demands"):
        omissions.add(named_at, f"{key}: its traffic demands")
    base.omissions += omissions
    for edge in network["edges"]:
        delay_ns = round(edge["dist"] * NANOSECONDS_PER_KM) if has_lengths else None
        base.add_link(names[str(edge["source"])], names[str(edge["target"])], delay_ns=delay_ns)
    return base


def _is_on_earth(node: dict[str, Any]) -> bool:
    longitude, latitude = node["pos"]
    return bool(abs(longitude) <= 180 and abs(latitude) <= 90)


def _find(name: str, folder: Path, named_at: Place) -> str:
    """The package's key for `name`, in any letter case. The package has no call that lists them."""
    keys = sorted(str(path.relative_to(folder).with_suffix("")) for path in folder.rglob("*.json"))
    wanted = name.lower()
    if found := next((key for key in keys if key.lower() == wanted), None):
        return found
    problems = Problems()
    # The name may lack its group, or be only a group.
    near = [key for key in keys if f"/{wanted.strip('/')}/" in f"/{key.lower()}/"]
    hint = f"; did you mean {' or '.join(map(repr, near[:2]))}?" if near else problems.suggestion(name, keys)
    problems.add(named_at, f"topohub has no {name!r}{hint or '; its names are like topozoo/Abilene'}")
    raise InputError(problems)
