"""`clicknet schema`: the topology file as a JSON Schema, of the draft that editors know best.

It knows keys, shapes and fixed words. The rest is left to `check`, since any value may be a `$NAME`.
A test holds its keys and words to those of the readers.
"""

import json
import re
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from clicknet.cli.common import write_output
from clicknet.cli.flags import TRAFFIC_KEYS, own_keys
from clicknet.expect import FIELDS
from clicknet.topology.traffic import DEFAULTS, source_key

Schema = dict[str, Any]

# Every value is read as text, and null counts as left out.
_WORD_OR_NUMBER = ["string", "number", "null"]
_SCALAR = [*_WORD_OR_NUMBER, "boolean"]
_PARAMETER = r"\$"


def schema(options: Namespace) -> int:
    return write_output(options.output, json.dumps(topology_schema(), indent=2) + "\n")


def topology_schema() -> Schema:
    keys = {
        "version": _value("The version of this format", 1),
        "name": _value("The lab's name (default: the file's stem)"),
        "seed": _value("Fixes every random choice (default 1)"),
        "params": _named("Values for $NAME, which --set overrides", _value("Its value")),
        "routing": _word("Routes of least cost (the default), RIP, or none", "static", "rip", "none"),
        "reroute": _truth("Compute static routes again when a link or a node goes down or up"),
        "ecmp": _truth("Share flows among paths that tie (default true)"),
        "rip": _mapping(
            "RIP's timers",
            update=_value("The time between full updates", "30s"),
            hold=_value("The least time between triggered updates", "100ms"),
        ),
        "arp": _word("Preload the planned neighbours (the default), or start empty", "static", "dynamic"),
        "ipv6": _truth("Make every host and router dual stack"),
        "pool": _value("Where automatic addresses come from", "10.0.0.0/8"),
        "defaults": _mapping(
            "The keys that entries start from",
            node=_node(),
            link=_mapping("The settings that links start from", **_link_settings()),
        ),
        "base": _value("A generator, or another program's file, to start from", "chain,3", "tree,3,2"),
        "nodes": _named("Nodes by name, or by a range such as r1..r8", _node()),
        "links": _list("The links", _link()),
        "traffic": _list("Test traffic. Entries run side by side", _traffic()),
        "events": _list("Changes at set times", _event()),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "clicknet topology",
        **_mapping("Nodes, links and test traffic. Only nodes or base is required", **keys),
    }


def _node() -> Schema:
    kind = _word(
        "What the node is (default: host, or click if it has a configuration)",
        *("host", "router", "click", "switch", "hub", "linux", "external"),
    )
    addresses = _one_or_many("An address with its prefix length, such as 192.0.2.1/24")
    route = _mapping(
        "A route", to=_value("A prefix, or default", "default"), via=_value("A neighbour, or its address")
    )
    node = _mapping(
        "A kind, or a node's keys",
        kind=kind,
        position=_list("[x, y] for drawings, with y upwards", _value("A coordinate")),
        label=_value("Free text that drawings show"),
        config=_value("The path of a Click configuration"),
        click=_value("The text of a Click configuration"),
        forward=_value("Click elements for a router's forwarding path, which see IP packets"),
        params=_named("Values for the configuration's $NAMEs", _value("Its value")),
        addresses=_by_interface("Addresses, by interface or for eth0", addresses),
        macs=_by_interface("MAC addresses, by interface or for eth0", _value("Such as 52:54:00:12:34:56")),
        routes=_list("Routes that override the planned ones", route),
        advertise=_one_or_many("Prefixes whose routes lead to this node"),
        backend=_word("Where it runs, overriding --backend", "local", "xen"),
        memory=_value("A Xen guest's memory, or the most for a linux node's programs", "8MB"),
        cpu=_value("The most that a Xen guest or a linux node may use of a core", "50%"),
        pin=_value("The core that a Xen guest or a linux node runs on, counted from 0"),
        engine=_word("What runs a switch", "builtin", "vale"),
        run=_value("A command that starts with the node"),
        ready=_value("A command that is tried until it succeeds, before the lab is up"),
        router=_truth("Make a linux node forward"),
        root=_value("A folder to be a linux node's /"),
        mounts=_one_or_many("SOURCE:TARGET or SOURCE:TARGET:ro, for a linux node"),
        interface=_value("The machine's interface that an external node leads to"),
        tap=_value("The TAP device that an external node leads to"),
        netmap=_value("The netmap port that an external node leads to"),
        vxlan=_mapping(
            "The tunnel that an external node leads to",
            vni=_value("The VXLAN network identifier"),
            remote=_value("The other end's address, perhaps with a port"),
            local=_value("This end's address, perhaps with a port"),
            port=_value("The UDP port", 4789),
        ),
    )
    return _or_scalar(node, kind)


def _link() -> Schema:
    link = _mapping(
        "`a -- b`, or one of endpoints, chain, star and link, with settings",
        endpoints=_one_or_many("Two nodes, ranges or interfaces such as r1:eth2"),
        chain=_one_or_many("Links each node to the next"),
        star=_one_or_many("Links the first node to each of the others"),
        link=_value("An earlier link to amend: `a -- b`, or its name"),
        name=_value("The link's name (default: `a -- b`)"),
        vlan=_one_or_many("On a switch's port: the VLAN of an access port, or a list for a trunk"),
        capture=_value("A pcap file of all that it carries"),
        **_link_settings(),
    )
    return link | {"type": ["object", "array", "string"]}


def _link_settings() -> dict[str, Schema]:
    return {
        **_link_change(),
        "cost": _value("For routing and for breaking loops (default 1)"),
        "routed": _truth("false hides the link's subnet from other routers"),
    }


def _link_change() -> dict[str, Schema]:
    burst_loss = _mapping(
        "Gilbert-Elliott loss: a share, or loss and length, or netem's p, r, bad and good",
        loss=_value("The share of frames lost", "2%"),
        length=_value("The mean burst, in frames", 5),
        p=_value("The chance to enter the bad state"),
        r=_value("The chance to leave the bad state"),
        bad=_value("The loss in the bad state", "100%"),
        good=_value("The loss in the good state", "0%"),
    )
    way = {
        "rate": _value("Counts each frame plus 20 bytes (default: unlimited)", "100Mbit", "10Gbit"),
        "trace": _value("A file in Mahimahi's format, which replaces rate"),
        "queue": _value("What may wait for the rate: packets (default 1000) or bytes", 100, "64kB"),
        "qdisc": _qdisc(),
        "delay": _value("One way", "10ms"),
        "jitter": _value("Varies each frame's delay", "1ms"),
        "distribution": _word("That of the jitter", "uniform", "normal", "pareto", is_cleared_by_0=True),
        "loss": _value("The share of frames lost at random", "1%"),
        "burst_loss": _or_scalar(burst_loss),
        "ber": _value("The bit error rate", "1e-5"),
        "duplicate": _value("The share of frames that enter the queue twice", "1%"),
        "reorder": _value("The share of frames that skip the delay", "1%"),
        "corrupt": _value("The share of frames that arrive with one bit flipped", "1%"),
        "phantom": _value("A rate of background load, which takes rate and queue space", "10Mbit"),
        "mtu": _value("68 to 9000", 1500, 9000),
    }
    return {
        **way,
        "reverse": _mapping("Settings for the way from the second end to the first", **way),
        "state": _word("A link that is down carries nothing", "up", "down"),
    }


def _qdisc() -> Schema:
    ecn = _truth("Mark packets that are ECN-capable, instead of dropping them (default true)")
    codel = {
        "target": _value("The wait that is acceptable", "5ms"),
        "interval": _value("How long packets may wait more than that", "100ms"),
        "ecn": ecn,
    }
    options = {
        "fifo": {},
        "red": {
            "min": _value("The average length, in packets, at which drops begin"),
            "max": _value("The average length at which they reach `probability`"),
            "probability": _value("The chance of a drop at max", "10%"),
            "ecn": ecn,
        },
        "codel": codel,
        "fq_codel": codel,
        "wf2q": {"weights": _named("Weights by port, prefix or node", _value("A weight"))},
    }
    name = _word("The queue discipline (default fifo)", *options, is_cleared_by_0=True)
    return _or_scalar(_typed("A queue discipline, alone or with its options", name, options), name)


def _traffic() -> Schema:
    meanings = {key: meaning[0].upper() + meaning[1:] for key, (_, meaning) in TRAFFIC_KEYS.items()}
    known = {key: _value(meaning) for key, meaning in meanings.items()} | {
        "from": _value("The node that sends"),
        "to": _value("A node, an address or NODE:eth0:ip"),
        "node": _value("The node"),
        "handler": _value("The Click handler to read, as ELEMENT.HANDLER"),
        "run": _value("The command"),
        "name": _value("What results, and `after`, call this entry"),
        "after": _value("The entry whose end this one waits for"),
        "start": _value("When it starts; with after, a further delay", "1s"),
        "pattern": _word(meanings["pattern"], "constant", "poisson"),
        "congestion": _word(meanings["congestion"], "cubic", "reno"),
        "sizes": _one_or_many(meanings["sizes"]),
        "bidirectional": _truth(meanings["bidirectional"]),
        "ipv6": _truth(meanings["ipv6"]),
    }

    def keys_of(traffic_type: str) -> dict[str, Schema]:
        source = source_key(traffic_type)
        ends = () if traffic_type == "pingall" else (source, "to") if source == "from" else (source,)
        keys = {
            key: known[key] for key in (*ends, *own_keys(traffic_type), "name", "after", "start", "timeout")
        }
        return keys | {"expect": _expect(FIELDS[traffic_type])}

    types = {traffic_type: keys_of(traffic_type) for traffic_type in DEFAULTS}
    return _typed("An entry of traffic", _word("What is sent or done", *types), types)


def _expect(fields: Iterable[str]) -> Schema:
    expected = {"description": 'A value, a comparison in quotes such as "> 5", or a list of them'}
    return _mapping("What the results must be", **dict.fromkeys(fields, expected)) | {
        "patternProperties": {rf"^({'|'.join(fields)})(_us)?(\.|$)|{_PARAMETER}": {}}
    }


def _event() -> Schema:
    at = _value("Its time", "1s")
    on_node = _mapping(
        "A change to a node",
        at=at,
        node=_value("The node"),
        state=_word("Stops or starts it", "up", "down", "restart"),
        write=_named("What to write, by ELEMENT.HANDLER", _value("The text")),
    )
    link = _value("A link's name, its nodes as `a -- b`, or a port as `a:eth1`")
    return {
        "description": "A change to a link or to a node",
        "type": "object",
        "required": ["at"],
        "properties": {"link": link, "node": on_node["properties"]["node"]},
        "if": {"required": ["node"]},
        "then": on_node,
        "else": _mapping("A change to a link", at=at, link=link, **_link_change()),
    }


def _value(meaning: str, *examples: object) -> Schema:
    """Editors offer the examples. They would offer true and false beside them, if those were allowed."""
    if not examples:
        return {"description": meaning, "type": _SCALAR}
    return {"description": meaning, "type": _WORD_OR_NUMBER, "examples": list(examples)}


def _truth(meaning: str) -> Schema:
    return _value(meaning) | {"examples": [True, False]}


def _word(meaning: str, *words: str, is_cleared_by_0: bool = False) -> Schema:
    """Editors offer the words of the `enum`."""
    others = [{"type": "string", "pattern": f"{_in_any_case(words)}|{_PARAMETER}"}, {"type": "null"}]
    cleared = [{"enum": [0, "0"]}] if is_cleared_by_0 else []
    return {"description": meaning, "anyOf": [{"enum": list(words)}, *others, *cleared]}


def _in_any_case(words: Iterable[str]) -> str:
    return f"^({re.sub('[a-z]', lambda letter: f'[{letter[0]}{letter[0].upper()}]', '|'.join(words))})$"


def _mapping(meaning: str, /, **keys: Schema) -> Schema:
    return _named(meaning, False) | {"properties": keys}


def _named(meaning: str, entry: Schema | bool) -> Schema:
    """A mapping whose keys the user chooses."""
    return {"description": meaning, "type": ["object", "null"], "additionalProperties": entry}


def _list(meaning: str, entry: Schema) -> Schema:
    return {"description": meaning, "type": ["array", "null"], "items": entry}


def _one_or_many(meaning: str) -> Schema:
    return {"description": meaning, "type": [*_SCALAR, "array"], "items": {"type": _SCALAR}}


def _by_interface(meaning: str, entry: Schema) -> Schema:
    return entry | _named(meaning, entry) | {"type": [*entry["type"], "object"]}


def _or_scalar(mapping: Schema, word: Schema | None = None) -> Schema:
    either = mapping | {"type": ["object", *_WORD_OR_NUMBER]}
    if word is None:
        return either
    # With `anyOf`, an editor would say only that neither fits.
    return either | {"examples": word["anyOf"][0]["enum"], "if": {"type": "object"}, "else": word}


def _typed(meaning: str, word: Schema, keys_by_type: dict[str, dict[str, Schema]]) -> Schema:
    """A mapping whose `type` says which other keys it has."""
    cases = [
        {
            "if": {
                "type": "object",
                "required": ["type"],
                "properties": {"type": {"type": "string", "pattern": _in_any_case([name])}},
            },
            "then": _mapping(meaning, type=word, **keys),
        }
        for name, keys in keys_by_type.items()
    ]
    return {
        "description": meaning,
        "type": "object",
        "required": ["type"],
        "properties": {"type": word},
        "allOf": cases,
    }
