"""`clicknet completion`, and the answers to a shell that asks how a word may end."""

import os
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from typing import Any

import argcomplete
from argcomplete.completers import BaseCompleter

from clicknet.cli import labs, reference
from clicknet.cli.common import write_output
from clicknet.errors import ClicknetError, LabError
from clicknet.fabric import folders
from clicknet.fabric.names import find_running
from clicknet.lab import Lab
from clicknet.topology.link_settings import SETTINGS


def completion(options: Namespace) -> int:
    return write_output(None, argcomplete.shellcode(["clicknet"], shell=options.shell, use_defaults=False))


def complete(parser: ArgumentParser) -> None:
    """Answers the shell, and ends the process."""
    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=_Candidates())


class _Candidates(BaseCompleter):
    def __call__(self, *, prefix: str, action: Action, parser: ArgumentParser, parsed_args: Namespace) -> Any:
        command = parser.prog.removeprefix("clicknet ")
        source = _SOURCES.get(f"{command} {action.dest}") or _SOURCES.get(action.dest)
        try:
            return list(source(prefix, parsed_args)) if source else []
        except (ClicknetError, OSError):
            return []


def _files(prefix: str, _: Namespace) -> Iterable[str]:
    folder, start = os.path.split(prefix)
    for entry in os.scandir(os.path.expanduser(folder) or "."):
        if start.startswith(".") or not entry.name.startswith("."):
            yield os.path.join(folder, entry.name) + "/" * entry.is_dir()


def _labs(*_: object) -> Iterable[str]:
    return folders.survey()[0]


def _attach(options: Namespace) -> Lab:
    name = find_running(options.lab)
    if not labs.answers(name):
        raise LabError(f"the lab {name} does not answer")
    return Lab.attach(name)


def _nodes(_: str, options: Namespace) -> Iterable[str]:
    with _attach(options) as lab:
        return list(lab)


def _interfaces(_: str, options: Namespace) -> Iterable[str]:
    with _attach(options) as lab:
        return [end for link in lab.show().links for end in link.endpoints]


def _link_words(prefix: str, options: Namespace) -> Iterable[str]:
    if len(options.words or ()) < 2:
        return _nodes(prefix, options)
    return [*(f"{key}=" for key in SETTINGS), "state=up", "state=down"]


def _handlers(prefix: str, options: Namespace) -> Iterable[str]:
    """The node's elements or, once only one of them fits, its handlers."""
    with _attach(options) as lab:
        node = lab[options.node]
        elements = [f"{name}." for name in node.read("list").splitlines()[1:]]
        fitting = [one for one in elements if one.startswith(prefix) or prefix.startswith(one)]
        if len(fitting) != 1:
            return fitting
        return [fitting[0] + line.split()[0] for line in node.read(f"{fitting[0]}handlers").splitlines()]


# By the name of the option, after that of the command where it is not the same in all.
_SOURCES: dict[str, Callable[[str, Namespace], Iterable[str]]] = {
    **dict.fromkeys(("topology", "out", "output", "write", "file", "crate", "token_file"), _files),
    **dict.fromkeys(("node", "source", "to"), _nodes),
    **dict.fromkeys(("lab", "down name"), _labs),
    "where": _interfaces,
    "handler": _handlers,
    "link words": _link_words,
    "graph node": lambda *_: (),
    "elements name": lambda *_: [element["name"] for element in reference.classes()],
}
