"""The manual of the element classes, from their declarations: for a terminal, and as the pages in docs/."""

import itertools
import json
import re
import subprocess
import textwrap
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from clicknet import installed
from clicknet.cli.common import print_report
from clicknet.errors import InputError, LabError
from clicknet.topology.reader import Problems

Class = dict[str, Any]
_WIDTH = 100


def elements(options: Namespace) -> int:
    if options.name is None:
        return print_report(options, classes(), index)
    return print_report(options, find(options.name), manual)


def classes() -> list[Class]:
    answer = subprocess.run([installed.fabric(), "elements"], capture_output=True, text=True)
    if answer.returncode != 0:
        raise LabError(f"clicknetd cannot list its elements: {answer.stderr.strip()}")
    described: list[Class] = json.loads(answer.stdout)["ok"]
    return described


def find(name: str) -> Class:
    known = {element["name"].lower(): element for element in classes()}
    if name.lower() in known:
        return known[name.lower()]
    hint = Problems().suggestion(name, [element["name"] for element in known.values()])
    raise InputError(f"no element class {name!r}{hint or '; `clicknet elements` lists them'}")


def index(elements: list[Class]) -> str:
    width = max(len(element["name"]) for element in elements)
    lines = []
    for family, members in _families(elements):
        lines += ["", family]
        for element in members:
            summary = textwrap.shorten(_summary(element), _WIDTH - width, placeholder=" ...")
            lines.append(f"  {element['name']:{width}}  {summary}")
    return "\n".join(lines[1:])


def manual(element: Class) -> str:
    parts = [_synopsis(element), element["manual"], _ports(element)]
    for title, rows in (("Arguments", _arguments(element)), ("Handlers", _handlers(element))):
        entries = [f"  {name} ({kind})\n{_indented(text)}" for name, kind, text in rows]
        parts += ["\n".join([title, *entries])] if entries else []
    return "\n\n".join(parts)


def pages(elements: list[Class]) -> dict[str, str]:
    """Markdown, by its path under docs/."""
    notice = "<!-- scripts/element-reference writes this page from the declarations in elements/src. -->"
    written, rows = {}, []
    for family, members in _families(elements):
        path = f"elements/{_slug(family)}.md"
        written[path] = "\n\n".join([notice, f"# {family}", *map(_section, members)]) + "\n"
        links = (f"[{element['name']}]({path}#{element['name'].lower()})" for element in members)
        rows.append(f"| {family} | {', '.join(links)} |")
    introduction = (
        "`clicknet elements NAME` prints any of these. An argument can be given by position, in the order\n"
        "shown, or as `KEYWORD value`. An agnostic port pushes or pulls, as its neighbours do. See also the\n"
        "[differences from Click](click-differences.md)."
    )
    table = "\n".join(["| Family | Classes |", "|---|---|", *rows])
    return written | {"elements.md": "\n\n".join([notice, "# Elements", introduction, table]) + "\n"}


def _families(elements: list[Class]) -> Iterator[tuple[str, list[Class]]]:
    for family, members in itertools.groupby(elements, lambda element: str(element["family"])):
        yield family, list(members)


def _slug(family: str) -> str:
    return "-".join(re.findall(r"\w+", family.lower().replace("'", "")))


def _section(element: Class) -> str:
    parts = [f"## {element['name']}", f"`{_synopsis(element)}`. {_ports(element)}", element["manual"]]
    for title, rows in (("Argument", _arguments(element)), ("Handler", _handlers(element))):
        cells = [(f"`{name}`", kind, _one_line(text).replace("|", "\\|")) for name, kind, text in rows]
        lines = [f"| {' | '.join(row)} |" for row in cells]
        parts += ["\n".join([f"| {title} | Is | Meaning |", "|---|---|---|", *lines])] if lines else []
    return "\n\n".join(parts)


def _summary(element: Class) -> str:
    return re.split(r"(?<=\.) ", _one_line(element["manual"]))[0].replace("`", "")


def _synopsis(element: Class) -> str:
    forms = {"required": "{}", "optional": "[{}]", "repeated": "{}...", "keyword": ""}
    words = [forms[argument["form"]].format(argument["name"]) for argument in element["arguments"]]
    words += ["keywords"] if "" in words else []
    return f"{element['name']}({', '.join(filter(None, words))})" if words else str(element["name"])


def _ports(element: Class) -> str:
    return f"Inputs: {_side(element['inputs'])}. Outputs: {_side(element['outputs'])}."


def _side(ports: dict[str, Any]) -> str:
    least, most = ports["min"], ports["max"]
    if most == 0:
        return "none"
    count = f"{least} or more" if most is None else f"{least} to {most}" if least < most else str(most)
    if most == 1 or ports["first"] == ports["others"]:
        return f"{count}, {ports['first']}"
    return f"{count}, the first {ports['first']} and any other {ports['others']}"


def _arguments(element: Class) -> Iterator[tuple[str, str, str]]:
    for argument in element["arguments"]:
        default = f", default {argument['default']}" if argument["default"] else ""
        yield argument["name"], argument["form"] + default, argument["manual"]


def _handlers(element: Class) -> Iterator[tuple[str, str, str]]:
    for handler in element["handlers"]:
        yield handler["name"], ", ".join(way for way in ("read", "write") if handler[way]), handler["manual"]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _indented(text: str) -> str:
    return textwrap.fill(_one_line(text), _WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6)
