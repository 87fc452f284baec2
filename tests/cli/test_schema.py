"""The JSON Schema agrees with the readers."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from clicknet import Topology
from clicknet.cli.schema import topology_schema
from clicknet.topology.reader import Reader
from clicknet.topology.traffic import DEFAULTS

VALIDATOR = Draft7Validator(topology_schema())

# It has each place that takes fixed keys or fixed words.
EVERYTHING = """
routing: static
arp: static
rip: {hold: 1s}
defaults: {node: {kind: host}, link: {reverse: {delay: 1ms}}}
nodes:
  a: {backend: local, routes: [{to: default, via: b}]}
  b: router
  s: {kind: switch, engine: builtin}
  x: {kind: external, vxlan: {vni: 1, remote: 127.0.0.1}}
links:
  - {endpoints: [a, b], state: up, distribution: normal, burst_loss: {loss: 1%}, qdisc: red}
  - {endpoints: [a, b], qdisc: {type: fifo}, reverse: {qdisc: {type: red}}}
  - {endpoints: [a, b], qdisc: {type: codel}, reverse: {qdisc: {type: fq_codel}}}
  - {endpoints: [a, b], qdisc: {type: wf2q}}
traffic:
  - {type: ping, from: a, to: b}
  - {type: traceroute, from: a, to: b}
  - {type: pingall}
  - {type: udp, from: a, to: b, pattern: constant}
  - {type: tcp, from: a, to: b, congestion: reno}
  - {type: rfc2544, from: a, to: b}
  - {type: read, node: a, handler: list}
  - {type: exec, node: a, run: date}
events:
  - {at: 1s, link: a -- b, state: down}
  - {at: 1s, node: a, state: down}
"""


def faults(text):
    """As an editor finds them. In its YAML 1.2, `on` and `off` are no booleans."""
    document = yaml.safe_load(re.sub(r"\b(on|off):", r'"\1":', text))
    return list(VALIDATOR.iter_errors(json.loads(json.dumps(document))))


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(inner, (*path, key))


@pytest.fixture
def asked(write, monkeypatch):
    """Gives what the readers pass to a method of theirs, by the path of the value that they read."""

    def asked(method):
        calls, original = [], getattr(Reader, method)

        def record(reader, item, what, known):
            calls.append((item, set(known)))
            return original(reader, item, what, known)

        monkeypatch.setattr(Reader, method, record)
        Topology.load(write(json.dumps(yaml.safe_load(EVERYTHING), indent=1)))
        paths = dict(lines_of(yaml.compose(Path("lab.yaml").read_text())))
        return {paths[item.place.line]: known for item, known in calls if item.data}

    def lines_of(node, path=()):
        yield node.start_mark.line + 1, path
        for index, inner in enumerate(node.value if isinstance(node, yaml.CollectionNode) else ()):
            key, value = (inner[0].value, inner[1]) if isinstance(inner, tuple) else (index, inner)
            yield from lines_of(value, (*path, key))

    return asked


def spoilt(path, spoil):
    """The one fault that the schema finds once the value at `path` is spoilt."""
    holder = {"root": yaml.safe_load(EVERYTHING)}
    parent = dict(places(holder))[("root", *path)[:-1]]
    key = ("root", *path)[-1]
    parent[key] = spoil(parent[key])
    (fault,) = VALIDATOR.iter_errors(holder["root"])
    assert tuple(fault.absolute_path) == path
    return fault


def test_its_keys_are_those_of_the_readers(asked):
    keys = asked("keys")
    assert sum(path[:1] == ("traffic",) for path in keys) == len(DEFAULTS)
    for path, known in keys.items():
        fault = spoilt(path, lambda mapping: mapping | {"misspelt": 1})
        assert set(fault.schema["properties"]) == known, path


def test_its_words_are_those_of_the_readers(asked):
    words = asked("choice")
    assert len(words) > 20
    for path, known in words.items():
        assert set(spoilt(path, lambda _: "misspelt").schema["anyOf"][0]["enum"]) == known, path


def test_it_accepts_the_examples_and_the_manual(checkout):
    texts = {path.name: path.read_text(encoding="utf-8") for path in checkout.glob("topologies/*.yaml")}
    for page in (checkout / "README.md", *checkout.glob("docs/*.md")):
        blocks = re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        texts |= {
            f"{page.name}, {number}": text
            for number, text in enumerate(blocks)
            if re.search(r"(?m)^(base|nodes|links|traffic|events):", text)
        }
    assert len(texts) > 20
    assert {name: found[0].message for name, text in texts.items() if (found := faults(text))} == {}


def test_it_accepts_the_other_ways_to_write_things(load):
    text = """
params: {KIND: router, TYPE: ping, FIELD: received}
routing: STATIC
seed: ~
nodes: {1: , a: Router, b: $KIND, c: {addresses: {eth0: [192.0.2.1/24]}, position: [1, 2.5]}}
links: [[a, b], a -- c, {endpoints: 1 -- a, qdisc: 0, distribution: 0, burst_loss: 1%, vlan: ~}]
traffic:
  - {type: $TYPE, from: a, to: b}
  - {type: UDP, from: a, to: b, rate: 1Mbit, on: 1s, off: 1s, expect: {latency_us.max: ["< 5"], $FIELD: 1}}
"""
    assert len(load(text).links) == 3
    assert faults(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "nodes: [a, b]",
        "links: [{chain: [a, b], rate: [1Gbit]}]",
        "traffic: [{from: a, to: b}]",
        "traffic: [{type: ping, expect: {recieved: 1}}]",
        "traffic: [{type: ping, expect: {bps: 1Gbit}}]",
        "events: [{node: a, state: down}]",
    ],
)
def test_it_rejects_wrong_shapes_and_results(text):
    assert len(faults(text)) == 1


def test_the_command_prints_a_valid_schema_that_describes_every_key(clicknet):
    schema = json.loads(clicknet("schema").stdout)
    Draft7Validator.check_schema(schema)
    for path, value in places(schema):
        if path[-2:-1] == ("properties",) and "if" not in path:
            assert value["description"], path
