"""Names for nodes that another program's file knows by free text."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

from clicknet.topology.names import MAX_NAME_LENGTH

# The Latin letters that Unicode does not split into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
    | dict(zip("øØłŁđĐðÐħĦ\N{LATIN SMALL LETTER DOTLESS I}", "oOlLdDdDhHi", strict=True))
)


def node_names(labels: Mapping[str, str]) -> dict[str, str]:
    """A valid name for each id, near to its label. Nodes that would share one each get their id added."""
    wanted = {node_id: _plain(label) or _plain(node_id) or "node" for node_id, label in labels.items()}
    uses = Counter(wanted.values())
    taken = {name for name, count in uses.items() if count == 1}
    names = {}
    for position, (node_id, label_name) in enumerate(wanted.items()):
        name = label_name
        suffix, attempt = _plain(node_id)[:24] or str(position), 0
        while uses[label_name] > 1 and (not attempt or name in taken):
            ending = f"-{suffix}-{position + attempt}" if attempt else f"-{suffix}"
            name = label_name[: MAX_NAME_LENGTH - len(ending)].rstrip("-") + ending
            attempt += 1
        taken.add(name)
        names[node_id] = name
    return names


def _plain(label: str) -> str:
    """The nearest valid node name, which may be empty."""
    label = label[:1000]
    if "&" in label:
        label = unescaped(label)
    if not label.isascii():
        letters = unicodedata.normalize("NFKD", label).translate(_PLAIN_LETTERS)
        label = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[^A-Za-z0-9_]+", "-", label).strip("-")[:MAX_NAME_LENGTH].rstrip("-")


def unescaped(label: str) -> str:
    """The label without character references such as `&#227;`. Some exports escape twice."""
    return html.unescape(html.unescape(label))
