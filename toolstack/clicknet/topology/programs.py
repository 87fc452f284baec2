"""The keys by which a node runs real programs."""

import os
import re
from typing import NamedTuple

from clicknet import units
from clicknet.topology import files
from clicknet.topology.document import Item
from clicknet.topology.reader import Reader, one_or_many


class Command(NamedTuple):
    """Text for `sh -c`, and the folder that it starts in."""

    text: str
    directory: str


class Mount(NamedTuple):
    source: str
    target: str
    is_read_only: bool


class Programs(NamedTuple):
    run: Command | None = None
    ready: Command | None = None
    # The rest are for a linux node. Paths are absolute.
    router: bool = False
    root: str | None = None
    mounts: tuple[Mount, ...] = ()


NONE = Programs()


def read(reader: Reader, keys: dict[str, Item]) -> Programs:
    if keys.keys().isdisjoint(Programs._fields):
        return NONE
    mounts = [_mount(reader, item) for item in one_or_many(keys["mounts"])] if "mounts" in keys else []
    return Programs(
        read_command(reader, keys["run"], "run") if "run" in keys else None,
        read_command(reader, keys["ready"], "ready") if "ready" in keys else None,
        bool(reader.optional(keys, "router", units.parse_boolean)),
        _root(reader, keys["root"]) if "root" in keys else None,
        tuple(mount for mount in mounts if mount),
    )


def read_command(reader: Reader, item: Item, key: str) -> Command | None:
    """The shell has variables of its own, so undeclared names pass through."""
    if (text := reader.raw_text(item, key)) is None:
        return None
    if not text.strip():
        reader.problems.add(item.place, f"{key} needs a command")
    return Command(reader.substitute_in_code(text, (), item.place), files.absolute(item.path_to(".")))


def written_mount(mount: Mount, folder: str) -> str:
    return f"{os.path.relpath(mount.source, folder)}:{mount.target}{':ro' * mount.is_read_only}"


def _root(reader: Reader, item: Item) -> str | None:
    if (written := reader.value(item, "root", str)) is None:
        return None
    if not os.path.isdir(root := files.absolute(item.path_to(written))):
        reader.problems.add(item.place, f"root: there is no folder {written!r}")
    return root


def _mount(reader: Reader, item: Item) -> Mount | None:
    if (mount := reader.value(item, "mounts", _parse_mount)) is None:
        return None
    if not os.path.exists(source := files.absolute(item.path_to(mount.source))):
        reader.problems.add(item.place, f"mounts: there is no file or folder {mount.source!r}")
    return mount._replace(source=source)


def _parse_mount(text: str) -> Mount:
    match = re.fullmatch(r"(.+):(/[^:]*)(?::(ro|rw))?", text)
    if not match:
        raise ValueError(
            f"{text!r} is not SOURCE:TARGET with an absolute target, as in www:/srv or www:/srv:ro"
        )
    if not (target := os.path.normpath(match[2]).lstrip("/")):
        raise ValueError("the key 'root' gives a node another /")
    return Mount(match[1], f"/{target}", match[3] == "ro")
