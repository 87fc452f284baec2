"""Properties that hold for any input. They are seeded, so a failure repeats."""

import contextlib
import copy
import ipaddress
import json
import runpy
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from clicknet import units
from clicknet.errors import InputError
from clicknet.plan import TrafficResolver, make_plan
from clicknet.topology import Topology

# The `write` fixture may be shared between examples, since each one overwrites its file.
quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

SAMPLES = Path(__file__).with_name("samples")
LAB = (SAMPLES / "everything.yaml").read_text(encoding="utf-8")
assert_sound = runpy.run_path(str(SAMPLES.parents[1] / "fuzz" / "topology.py"))["assert_sound"]

words = st.sampled_from(
    [
        *(
            "",
            "0",
            "-1",
            "1e400",
            "9" * 5000,
            "$Q",
            "$i",
            "${",
            "..",
            "--",
            "\0",
            "\n",
            "²",
            "max",
            "default",
        ),
        *("h1", "r1", "lan", "fw", "a1..a2", "r1:eth0", "r1 -- r2", "lan:eth0:ip", "spare", "u", "eth9"),
        *("hub", "router", "click", "pingall", "traceroute", "10.0.0.1", "10.0.0.1/30", "10.0.0.0/30"),
        *("qdisc", "type", "codel", "trace", "vlan", "at", "node", "state", "down", "rip", "fd00::1", "imix"),
        *("linux", "external", "run", "tap", "vxlan", "mounts", "exec"),
        *("kind", "config", "name", "link", "chain", "endpoints", "reverse", "to", "via", "size", "count"),
    ]
)
scalars = words | st.text(max_size=6) | st.integers() | st.floats() | st.booleans() | st.none()
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)


def slots(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir()))
def test_the_samples_are_valid(sample, write):
    file = write((SAMPLES / sample).read_bytes(), sample)
    assert len(make_plan(Topology.load(file))["nodes"]) >= 2
    assert_sound(file)


def test_the_sample_saves_whole(load):
    topology = load(LAB)
    topology.save("saved.yaml")
    before, after = make_plan(topology), make_plan(Topology.load("saved.yaml"))
    for key in ("nodes", "links", "reroute"):
        assert before[key] == after[key]
    saved = Topology.load("saved.yaml")
    assert [entry.settings for entry in saved.traffic] == [entry.settings for entry in topology.traffic]
    assert [event[:5] for event in saved._contents.events] == [
        event[:5] for event in topology._contents.events
    ]


@quick
@given(st.sampled_from(["everything.yaml", "office.imn", "fabric.clab.yml"]), st.data())
def test_any_value_anywhere_gives_a_plan_or_an_input_error(write, sample, data):
    document = yaml.safe_load((SAMPLES / sample).read_bytes())
    for _ in range(data.draw(st.integers(1, 3))):
        parent, key = data.draw(st.sampled_from(list(slots(document))))
        if isinstance(parent, dict) and data.draw(st.booleans()):
            parent[data.draw(words)] = parent.pop(key)
        else:
            parent[key] = copy.deepcopy(data.draw(values))
    text = json.dumps(document) if sample.endswith(".imn") else yaml.safe_dump(document, sort_keys=False)
    assert_sound(write(text.encode(), sample))


# A damaged script may loop until its time limit.
@quick
@given(st.sampled_from(sorted(path for path in SAMPLES.iterdir() if path.suffix != ".tcl")), st.data())
def test_any_damage_to_a_file_gives_a_plan_or_an_input_error(write, sample, data):
    content = sample.read_bytes()
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        filler = data.draw(st.binary(max_size=3) | st.text('[]{}<>"&*!:#$-\n ', max_size=3).map(str.encode))
        content = content[:start] + filler + content[start + data.draw(st.integers(0, 12)) :]
    assert_sound(write(content, sample.name))


@quick
@given(st.from_regex(r"[-+.0-9eE_, ]{0,8}(%|[a-zA-Zµ/]{0,5})", fullmatch=True) | st.text(max_size=8))
def test_a_quantity_is_refused_or_is_not_negative(text):
    for parse in (units.parse_time, units.parse_rate, units.parse_percentage, units.parse_bytes):
        with contextlib.suppress(ValueError):
            assert 0 <= parse(text) < 2**63


@quick
@given(st.integers(0, units.MAX_RATE_BPS), st.integers(0, units.MAX_TIME_NS))
def test_exact_quantities_read_back(bps, ns):
    assert (units.parse_rate(units.exact_rate(bps)), units.parse_time(units.exact_time(ns))) == (bps, ns)


awkward_text = st.text("a$ \n#:'\"{}\\é\x85\u2028\t", max_size=8).map(lambda text: text.replace("$", "$$"))
way_settings = {
    "rate": st.integers(0, 10**12).map("{}bit".format),
    "delay": st.integers(0, 10**10).map("{}ns".format),
    "queue": st.sampled_from([1, "1.5kB"]),
    "loss": st.floats(0, 100).map("{!r}%".format),
    "mtu": st.integers(1500, 9000),
}
link_settings = st.fixed_dictionaries(
    {},
    optional={
        **way_settings,
        "cost": st.integers(1, 4),
        "routed": st.booleans(),
        "reverse": st.fixed_dictionaries({}, optional=way_settings),
    },
)
NAMES = ["no", "010", "null", "a--b", "--", "-", "1e3", "_"]


@st.composite
def topologies(draw, given_addresses=True):
    """Small networks of every kind of node, with loops and parallel links. Some cannot be planned."""
    Path("a.click").write_text("Idle")
    topology = Topology()
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, unique=True))
    for name in names:
        kind = draw(st.sampled_from(["host", "router", "switch", "hub", "click"]))
        keys = {"config": "a.click", "params": {"A": draw(awkward_text)}} if kind == "click" else {}
        if given_addresses and kind in ("host", "router") and draw(st.integers(0, 2)) == 0:
            keys["addresses"] = (
                f"10.0.{draw(st.integers(0, 5))}.{draw(st.integers(1, 2))}/{draw(st.integers(22, 30))}"
            )
            keys["macs"] = f"02:00:00:0{draw(st.integers(1, 8))}:00:00"
        topology.add_node(name, kind, **keys)
    for _ in range(draw(st.integers(0, 10))):
        topology.add_link(*draw(st.permutations(names))[:2], **draw(link_settings))
    return topology


def plan_or_none(topology):
    with contextlib.suppress(InputError):
        return make_plan(topology)


@settings(quick, max_examples=60)
@given(st.data())
def test_saving_and_loading_gives_the_same_plan(write, data):
    topology = data.draw(topologies())
    topology.add_node("sender", click=data.draw(awkward_text), addresses="192.0.2.1/24")
    rate = data.draw(st.sampled_from(["max", "0.3pps", "1234567bit"]))
    payload = data.draw(awkward_text)
    topology.add_traffic(
        "udp", "sender", "192.0.2.2", rate=rate, payload=payload, count=9, start=0, name="no"
    )
    topology.add_traffic("read", "sender", handler="c.count", after="no", expect={"value": ["~ 1$", "> 1"]})
    topology.save("saved.yaml")
    loaded = Topology.load("saved.yaml")
    plans = [plan_or_none(topology), plan_or_none(loaded)]
    for plan in filter(None, plans):
        # Inline text has moved to the new file.
        plan["configs"] = [plan["configs"][node.pop("config")]["text"] for node in plan["nodes"]]
        assert TrafficResolver(plan).resolve(loaded.traffic) == TrafficResolver(plan).resolve(
            topology.traffic
        )
    assert plans[0] == plans[1]
    assert [entry._replace(place=None, key_lines=None) for entry in loaded.traffic] == [
        entry._replace(place=None, key_lines=None) for entry in topology.traffic
    ]


@settings(quick, max_examples=60)
@given(st.data())
def test_addresses_never_clash_and_each_segment_is_one_subnet(write, data):
    plan = plan_or_none(data.draw(topologies()))
    assume(plan is not None)
    interfaces = [interface for node in plan["nodes"] for interface in node["interfaces"]]
    addresses = [ipaddress.ip_interface(text) for interface in interfaces for text in interface["addresses"]]
    assert len({interface["mac"] for interface in interfaces}) == len(interfaces)
    assert len({address.ip for address in addresses}) == len(addresses)
    subnets = {
        (link["segment"], ipaddress.ip_interface(text).network)
        for link in plan["links"]
        for node, port in link["ends"]
        for text in plan["nodes"][node]["interfaces"][port]["addresses"]
    }
    assert all((a == b) == x.overlaps(y) == (x == y) for a, x in subnets for b, y in subnets)


@settings(quick, max_examples=60)
@given(st.data())
def test_a_new_host_at_the_end_changes_no_linked_interface(write, data):
    topology = data.draw(topologies(given_addresses=False))
    before = make_plan(topology)
    topology.add_node("new")
    topology.add_link("new", data.draw(st.sampled_from(list(topology.nodes)[:-1])))
    after = make_plan(topology)
    for node, port in (end for link in before["links"] for end in link["ends"]):
        assert before["nodes"][node]["interfaces"][port] == after["nodes"][node]["interfaces"][port]


@settings(quick, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(1, 3)), max_size=16))
def test_blocking_leaves_switches_connected_and_without_loops(edges):
    topology = Topology()
    topology.add_node("n0..n5", "switch")
    topology.add_node("n6", click="Idle")
    for a, b, cost in edges:
        if a != b:
            topology.add_link(f"n{a}", f"n{b}", cost=cost)
    links = make_plan(topology)["links"]
    part = list(range(7))
    for link in sorted(links, key=lambda link: link["blocked"]):
        a, b = (part[node] for node, _ in link["ends"])
        assert (a == b) == link["blocked"]
        part = [a if each == b else each for each in part]
