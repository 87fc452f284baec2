"""Finds the link that a user names: by its own name, by its two nodes, or by a port."""

import re
from typing import NamedTuple

from clicknet.errors import Place
from clicknet.plan.references import Directory
from clicknet.plan.schema import Plan, present_links
from clicknet.topology.names import parse_port


class Found(NamedTuple):
    link: int
    # The user has named its second end first.
    is_reversed: bool


class LinkFinder:
    """A method that records a problem in the directory's returns None."""

    def __init__(self, plan: Plan) -> None:
        self._links = present_links(plan)
        self.named = {link["name"]: index for index, link in self._links.items()}
        # By node: each of its ports, with the link there and the other end.
        self._at: dict[int, list[tuple[int, Found, list[int]]]] = {}
        for index, link in self._links.items():
            for side, (node, port) in enumerate(link["ends"]):
                self._at.setdefault(node, []).append((port, Found(index, bool(side)), link["ends"][1 - side]))

    def find_or_raise(self, a: str, b: str | None, directory: Directory) -> Found:
        """By two ends, or by one text, for which a link's exact name wins. Raises InputError."""
        if b is None and a in self.named:
            return Found(self.named[a], False)
        place = Place()
        found = (
            self.find(str(a), directory, place)
            if b is None
            else self.between(str(a), str(b), directory, place)
        )
        directory.problems.raise_any()
        assert found is not None
        return found

    def find(self, text: str, directory: Directory, place: Place) -> Found | None:
        """From `NAME`, `a:eth1`, `a -- b`, `a:eth1 -- b` or `a -- b (2)`."""
        pair = re.fullmatch(r"(.+?)\s+--\s+(.+?)(?:\s*\(([1-9][0-9]{0,8})\))?", text)
        if text in self.named and not pair:
            return Found(self.named[text], False)
        if pair := pair or re.fullmatch(r"(.+?)--(.+?)()", text):
            return self.between(pair[1], pair[2], directory, place, int(pair[3] or 0))
        if ":" in text:
            return self.between(text, None, directory, place)
        directory.problems.unknown(place, "link", text, self.named)
        return None

    def between(
        self, a: str, b: str | None, directory: Directory, place: Place, number: int = 0
    ) -> Found | None:
        """Each end is a node, or a node and a port. `number` picks among several, counted from 1."""
        ends = [_end(text, directory, place) for text in (a, b) if text is not None]
        if None in ends:
            return None
        near, *far = [end for end in ends if end]
        found = [
            link
            for port, link, other in self._at.get(near[0], [])
            if near[1:] in ([], [port]) and all(end == other[: len(end)] for end in far)
        ]
        found = found[number - 1 : number] if number else found
        if len(found) == 1:
            return found[0]
        where = f"on {a}" if b is None else f"between {a} and {b}"
        names = ", ".join(repr(_unmistakable(self._links[link]["name"])) for link, _ in found)
        several = f"{a} and {b} have several links; give one of the names {names}, or a port such as {a}:eth0"
        directory.problems.add(place, several if found else f"there is no link {where}")
        return None


def _unmistakable(name: str) -> str:
    """The first of several links is named by its nodes alone, which in a file stand for them all."""
    return f"{name} (1)" if " -- " in name and not name.endswith(")") else name


def _end(text: str, directory: Directory, place: Place) -> list[int] | None:
    """The node, and its port if one is named."""
    name, colon, interface = text.partition(":")
    node = directory.find(name.strip(), place)
    try:
        return None if node is None else [node, parse_port(interface.strip())] if colon else [node]
    except ValueError as error:
        directory.problems.add(place, str(error))
        return None
