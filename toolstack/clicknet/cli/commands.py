"""The table of the commands: what each runs, its flags and its help."""

from collections.abc import Sequence
from typing import NamedTuple

from clicknet.cli import flags


class Command(NamedTuple):
    # `module:function` in this package, which is imported on use.
    function: str
    summary: str
    flags: Sequence[flags.Flags]
    # Lines for a shell. A test runs them.
    examples: Sequence[str]


_ON_LAB = (flags.json, flags.lab)

COMMANDS = {
    "run": Command(
        "starting:run",
        "start a lab, play its traffic, report, and take it down",
        [flags.json, flags.new_lab, flags.run],
        [
            "clicknet run chain,3 --clock virtual",
            "clicknet run lab.yaml --set RATE=10Mbit --clock virtual --out results",
        ],
    ),
    "sweep": Command(
        "sweep:sweep",
        "run each combination of parameters and seeds, and write one CSV",
        [flags.json, flags.sweep],
        ["clicknet sweep lab.yaml --set RATE=10Mbit,1Gbit --seed 1..3 --out rates.csv"],
    ),
    "up": Command(
        "starting:up",
        "start a lab, and leave it running",
        [flags.json, flags.new_lab, flags.up],
        ["clicknet up lab.yaml"],
    ),
    "check": Command(
        "starting:check",
        "validate a topology and its Click configurations",
        [flags.json, flags.new_lab],
        ["clicknet check lab.yaml"],
    ),
    "convert": Command(
        "convert:convert",
        "write any topology as a topology file",
        [flags.json, flags.topology, flags.output],
        ["clicknet convert fattree,4 -o fat-tree.yaml"],
    ),
    "graph": Command(
        "graph:graph",
        "draw a topology, or a node's Click graph",
        [flags.topology, flags.graph, flags.output],
        ["clicknet graph lab.yaml -o lab.svg", "clicknet graph lab.yaml --node r1 --format dot"],
    ),
    "down": Command(
        "labs:down",
        "take a lab down",
        [*_ON_LAB, flags.optional("name", "the same as --lab")],
        ["clicknet down"],
    ),
    "ls": Command("labs:ls", "list the labs that are up", [flags.json], ["clicknet ls"]),
    "show": Command("labs:show", "list a lab's nodes, addresses and links", [*_ON_LAB], ["clicknet show"]),
    "stats": Command(
        "labs:stats",
        "print what links have carried, drops, and nodes' processor time",
        [*_ON_LAB, flags.stats],
        ["clicknet stats", "clicknet stats --watch"],
    ),
    "metrics": Command(
        "metrics:metrics",
        "give a lab's counters to Prometheus or Graphite",
        [flags.lab, flags.metrics],
        [
            "clicknet metrics > lab.prom",
            "clicknet metrics --listen 9464 --token-file token",
            "clicknet metrics --graphite localhost:2003",
        ],
    ),
    "web": Command("web:web", "serve a live page for a lab", [flags.lab, flags.web], ["clicknet web --open"]),
    "logs": Command(
        "labs:logs",
        "print what nodes have logged",
        [*_ON_LAB, flags.optional("node", "only this node's lines")],
        ["clicknet logs r1"],
    ),
    "ping": Command(
        "traffic:play",
        "ping one node from another",
        [*_ON_LAB, flags.traffic("ping")],
        ["clicknet ping h1 h2 --count 2"],
    ),
    "pingall": Command(
        "traffic:play",
        "ping every host and router from every other",
        [*_ON_LAB, flags.traffic("pingall")],
        ["clicknet pingall"],
    ),
    "traceroute": Command(
        "traffic:play",
        "list the hops from one node to another",
        [*_ON_LAB, flags.traffic("traceroute")],
        ["clicknet traceroute h1 h2 --count 1"],
    ),
    "perf": Command(
        "traffic:play",
        "send UDP or TCP, and measure rate, loss and latency",
        [*_ON_LAB, flags.perf],
        ["clicknet perf h1 h2 --rate 10Mbit --duration 200ms", "clicknet perf h1 h2 --tcp --bytes 1MB"],
    ),
    "link": Command(
        "changes:link",
        "change a link's settings or its state",
        [*_ON_LAB, flags.link],
        ["clicknet link r1 r2 delay=5ms reverse.loss=1%", "clicknet link r1 r2 state=down"],
    ),
    "node": Command(
        "changes:node",
        "stop or start a node",
        [*_ON_LAB, flags.node, flags.action],
        ["clicknet node r1 restart"],
    ),
    "apply": Command(
        "changes:apply",
        "add, remove and change nodes and links to match a topology",
        [*_ON_LAB, flags.topology, flags.apply],
        ["clicknet apply lab.yaml --set RATE=1Gbit --dry-run"],
    ),
    "capture": Command(
        "capture:capture",
        "write the frames of an interface or a link as pcap",
        [*_ON_LAB, flags.capture],
        ["clicknet capture r1:eth0 -w r1.pcap --duration 100ms"],
    ),
    "exec": Command(
        "program:execute",
        "run a program, or a shell, on a host or a linux node",
        [*_ON_LAB, flags.node, flags.program],
        ["clicknet exec h1 -- getent hosts h2"],
    ),
    "config": Command(
        "labs:config",
        "print a node's Click configuration",
        [*_ON_LAB, flags.node, flags.config],
        ["clicknet config r1 > r1.click"],
    ),
    "load": Command(
        "changes:load",
        "replace a node's Click configuration while it runs",
        [*_ON_LAB, flags.node, flags.load],
        ["clicknet load r1 r1.click"],
    ),
    "read": Command(
        "labs:read",
        "read a Click handler",
        [*_ON_LAB, flags.node, flags.handler],
        ["clicknet read r1 list", "clicknet read r1 counter.count"],
    ),
    "write": Command(
        "changes:write",
        "write a Click handler",
        [*_ON_LAB, flags.node, flags.handler],
        ["clicknet write r1 counter.reset"],
    ),
    "pool": Command(
        "pool:pool",
        "keep blank Xen guests booted, for labs to start from",
        [flags.json, flags.pool],
        ["clicknet pool 20"],
    ),
    "elements": Command(
        "reference:elements",
        "list the element classes, or print one's manual",
        [flags.json, flags.optional("name", "a class")],
        ["clicknet elements IPFilter"],
    ),
    "build": Command(
        "build:build",
        "build the fabric and the unikernel with your own elements",
        [flags.json, flags.build],
        ['eval "$(clicknet build minttl)"'],
    ),
    # `main` hands this to the fabric's program, which has its flags and its help.
    "click": Command("", "run one Click configuration on its own, with Click's flags", [], []),
    "schema": Command(
        "schema:schema",
        "print the topology file's JSON Schema, for editors",
        [flags.output],
        ["clicknet schema -o clicknet.schema.json"],
    ),
    "completion": Command(
        "completion:completion",
        "print what makes a shell complete commands, labs and nodes",
        [flags.shell],
        ['eval "$(clicknet completion bash)"'],
    ),
    "doctor": Command("doctor:doctor", "say what this machine can do", [flags.json], ["clicknet doctor"]),
}
