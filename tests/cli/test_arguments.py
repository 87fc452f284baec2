"""Help, its examples, and mistakes on the command line."""

import os
import subprocess
from pathlib import Path

import pytest

from clicknet.cli import main
from clicknet.cli.arguments import parse
from clicknet.cli.commands import COMMANDS

LAB = """
    params: {RATE: 100Mbit}
    base: chain,2
    nodes: {r1: {forward: "counter :: Counter"}}
    links: [{link: r1 -- r2, rate: $RATE}]
"""
# These go on until they are ended, or need Xen or minutes. Other tests run them.
ONLY_PARSED = ("--watch", "--listen", "--graphite", "clicknet web", "clicknet pool", "clicknet build")
OURS = [name for name, command in COMMANDS.items() if command.function]


@pytest.fixture
def refusal(capsys):
    def refusal(line, status=2):
        with pytest.raises(SystemExit) as exit:
            main(line.split())
        assert exit.value.code == status
        return "".join(capsys.readouterr())

    return refusal


@pytest.mark.parametrize("name", OURS)
def test_help_ends_with_an_example(refusal, name):
    assert f"clicknet {name}" in refusal(f"{name} --help", 0).partition("\nexamples:\n")[2]


def test_the_examples_work(clicknet, write):
    write(LAB)
    environment = os.environ | {"PATH": f"{Path(clicknet.program).parent}:{os.environ['PATH']}"}
    # Those that would spoil the lab for others come last.
    for name in sorted(OURS, key=lambda name: {"link": 1, "down": 2}.get(name, 0)):
        for example in COMMANDS[name].examples:
            if any(mark in example for mark in ONLY_PARSED):
                assert parse(example[example.index(name) :].rstrip(')"').split()).command
            else:
                subprocess.run(["bash", "-ec", example], env=environment, check=True, timeout=120)


def test_the_manual_has_every_command(checkout):
    manual = (checkout / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name}`" not in manual and f"`{name} " not in manual] == []


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "start a lab, and leave it running"),
        ("rnu chain,3", "unknown command 'rnu'; did you mean 'run'?"),
        ("Start chain,3", "did you mean 'up'?"),
        ("--verison", "did you mean '--version'?"),
        ("chain,3", "as in: clicknet run chain,3\n"),
        ("chain,3 run", "the command comes first: clicknet run chain,3\n"),
        ("--lab x stats --json", "the command comes first: clicknet stats --lab x --json\n"),
        ("help perf", "clicknet perf --help\n"),
        ("run chain,3 --clok virtual", "clicknet run: unknown flag '--clok'; did you mean '--clock'?"),
        ("link r1 r2 --delay 5ms", "unknown flag '--delay'\n"),
        ("run --thread=2 chain,3", "did you mean '--threads'?"),
        ("ping -c 3 h1 h2", "did you mean '--count'?"),
        ("run lab.yaml RATE=1Gbit", "--set RATE=1Gbit"),
        ("stats demo", "unexpected 'demo'; a lab is named with --lab"),
        ("exec h1 ls -l", "put -- before the program"),
        ("node stop r1", "clicknet node r1 restart"),
        ("ping h1", "required: TO"),
        ("stats --watch --interval 1", "needs a unit"),
        ("run chain,1 --out=", "--out: the path is empty"),
        ("metrics --listen 0 --token-file=", "--token-file: the path is empty"),
        ("metrics --listen localhost", "not PORT or HOST:PORT"),
    ],
)
def test_a_mistake_gets_advice(refusal, line, advice):
    assert advice in refusal(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("link r1 r2 --lab x delay=5ms", {"words": ["r1", "r2", "delay=5ms"], "lab": "x"}),
        ("write r1 q.capacity --lab x 5", {"handler": "q.capacity", "value": ["5"], "lab": "x"}),
        ("write r1 s.data -- --json", {"value": ["--json"], "json": False}),
        ("exec h1 --lab x -- ls -- --json", {"words": ["ls", "--", "--json"], "lab": "x", "json": False}),
        ("perf h1 --tcp h2", {"type": "tcp", "to": "h2"}),
        ("perf h1 h2", {"type": "udp"}),
        ("metrics --listen [::1]:9464", {"listen": ("::1", 9464)}),
    ],
)
def test_flags_may_stand_anywhere(line, expected):
    assert expected.items() <= vars(parse(line.split())).items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("perf h1 h2 --bytes 1MB", "--bytes is not for udp traffic"),
        ("perf h1 h2 --tcp --rate 1Mbit", "--rate is not for tcp traffic"),
        ("down one --lab other", "not both one and other"),
        ("link r1 r2 reverse.loss=1% reverse=1%", "give reverse or reverse.loss, not both"),
        ("stats --interval 1s", "--interval goes with --watch"),
        ("metrics --no-token", "go with --listen"),
    ],
)
def test_arguments_that_do_not_go_together_are_refused(clicknet, line, cause):
    assert cause in clicknet(*line.split(), status=2).stderr


def test_a_mistake_about_a_running_lab_is_named(clicknet, start):
    lab = start("chain,1")
    assert "unknown key 'self'" in clicknet("link", "h1", "r1", "self=1", status=2).stderr
    assert "r1 is a node; give an interface, such as r1:eth0" in clicknet("capture", "r1", status=2).stderr
    lab["h1"].stop()
    assert "ping h1 -> h2: FAILED: h1 has stopped\n" in clicknet("ping", "h1", "h2", status=3).stdout


def test_the_order_of_a_links_settings_does_not_matter(clicknet, start):
    lab = start("chain,2")
    clicknet("link", "r1", "r2", "qdisc.target=2ms", "qdisc=codel")
    assert lab.show().links[1].forward.qdisc.target_ns == 2_000_000


def test_an_ordinary_command_imports_none_of_the_large_libraries(clicknet, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = set(clicknet("run", "chain,1", "--clock", "virtual", "--json").stderr.split())
    assert "clicknet.lab" in imported
    assert imported & {"aiohttp", "argcomplete", "numpy", "prometheus_client", "tabulate", "yaml"} == set()


def test_what_a_reader_leaves_out_is_told_once_on_standard_error(clicknet, write):
    file = write("topology:\n  nodes:\n    a: {kind: linux, image: alpine, binds: ['x:/x']}\n", "a.clab.yml")
    warnings = clicknet.json("check", file)["warnings"]
    assert warnings and all(line.startswith("a.clab.yml:3: not carried over: ") for line in warnings)
    for command in (["check"], ["graph"], ["convert"], ["sweep"], ["run", "--clock", "virtual"]):
        assert clicknet(*command, file).stderr.splitlines() == warnings, command


def test_a_faulty_topology_is_read_once_for_its_own_faults_and_those_of_click(clicknet):
    lab = "nodes:\n  a: {click: 'Idle -> -> Discard'}\nlinks: [a -- nowhere]"
    ended = subprocess.run(
        [clicknet.program, "check", "/dev/stdin"], input=lab, capture_output=True, text=True
    )
    assert "stdin:2: syntax error" in ended.stderr and "stdin:3: unknown node 'nowhere'" in ended.stderr
