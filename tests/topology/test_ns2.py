"""ns-2 and Emulab scripts, against real ns where it is installed."""

import random
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from clicknet import InputError, Lab, LabError, Topology
from clicknet.plan import make_plan
from clicknet.topology.formats.ns2 import interpreter, objects

SCRIPTS = Path(__file__).with_name("ns2")
PAIR = "set ns [new Simulator]\nset a [$ns node]\nset b [$ns node]\n"
LINKED = PAIR + "$ns duplex-link $a $b 1Mb 10ms DropTail\n"


def agents(agent="UDP", application="Traffic/CBR"):
    """Six lines, with an application `$app` that is ready to start."""
    return f"""{LINKED}set from [new Agent/{agent}]; set to [new Agent/Null]; $ns attach-agent $a $from; \
        $ns attach-agent $b $to; $ns connect $from $to
        set app [new Application/{application}]; $app attach-agent $from
    """


@pytest.fixture
def convert(write):
    """A script as our own file has it, with the omissions as `omitted`."""

    def convert(script):
        topology = Topology.load(script if isinstance(script, Path) else write(script, "lab.tcl"))
        make_plan(topology)
        topology.save("saved.yaml")
        omitted = [f"{place.line}: {message}" for place, message in topology.omissions]
        return yaml.safe_load(Path("saved.yaml").read_text()) | {"omitted": omitted}

    return convert


def run_in_ns(script, folder):
    """By the sender's id: the packets sent, and the latency in microseconds of each that arrived."""
    if not shutil.which("ns"):
        pytest.skip("ns is not installed")
    subprocess.run(["ns", script], cwd=folder, check=True, capture_output=True)
    sent, latencies = defaultdict(dict), defaultdict(list)
    for row in map(str.split, (folder / "out.tr").read_text().splitlines()):
        if row[4] == "cbr":
            event, time, _, node, *_, source, target, _, packet = row
            sent_at = sent[source].setdefault(packet, float(time))
            if event == "r" and node == target.partition(".")[0]:
                latencies[source].append(1e6 * (float(time) - sent_at))
    return [(len(sent[source]), latencies[source]) for source in sent]


@pytest.mark.parametrize("name", ["bottleneck.tcl", "failover.tcl"])
def test_flows_fare_as_in_ns(name, tmp_path):
    expected = run_in_ns(SCRIPTS / name, tmp_path)
    with Lab(Topology.load(SCRIPTS / name), clock="virtual") as lab:
        flows = lab.run().traffic
    for flow, (sent, latencies) in zip(flows, expected, strict=True):
        assert (flow.sent, flow.received) == (sent, len(latencies))
        theirs = [min(latencies), sum(latencies) / len(latencies), max(latencies)]
        assert [flow.latency_us[key] for key in ("min", "mean", "max")] == pytest.approx(theirs, abs=2)


def test_a_tutorial_script_loads_and_lists_its_traces(convert):
    lab = convert(SCRIPTS / "bottleneck.tcl")
    assert lab["nodes"] == {"sender-0": "host", "sender-1": "host", "hub": "router", "sink": "host"}
    assert lab["links"][2] == {
        "endpoints": "hub -- sink",
        "rate": "1.5Mbit",
        "delay": "20ms",
        "queue": 9,
        "reverse": {"queue": 49},
    }
    assert lab["omitted"] == [
        "3: nam's animation (also on lines 7, 26)",
        "4: output and trace files (also on lines 5, 6, 11, 12, 13)",
    ]
    assert [path.name for path in Path().iterdir()] == ["saved.yaml"]


def test_an_emulab_script(convert):
    lab = convert(SCRIPTS / "emulab.ns")
    assert lab["nodes"] == {
        "client": {"kind": "host", "addresses": {"eth0": ["192.168.1.2/30"]}},
        "gateway": {"kind": "router", "addresses": {"eth0": ["192.168.1.1/30"], "eth1": ["192.168.2.1/24"]}},
        "web": {"kind": "host", "addresses": {"eth0": ["192.168.2.80/24"]}},
        "db": "host",
        "office": "switch",
    }
    uplink, _, web, db = lab["links"]
    assert (uplink["name"], uplink["rate"], uplink["delay"], uplink["loss"]) == (
        "uplink",
        "30Mbit",
        "50ms",
        "1%",
    )
    assert uplink["reverse"] == {"rate": "5Mbit", "delay": "20ms", "loss": "0%"}
    # Half of the delay, and the loss that gives 19% when it is met twice.
    assert (web["rate"], web["delay"], web["loss"]) == ("100Mbit", "2ms", "10%")
    assert (db["rate"], db["delay"], db["loss"]) == ("10Mbit", "7ms", "0%")
    assert lab["events"] == [
        {"at": "10s", "link": "uplink", "state": "down"},
        {"at": "20s", "link": "uplink", "state": "up", "rate": "1Mbit"},
    ]
    assert lab["omitted"] == ["8: the command tb-set-node-os"]


@pytest.mark.parametrize(
    ("script", "settings", "omitted"),
    [
        ("$ns duplex-link $a $b 2MB .5 DropTail", {"rate": "16Mbit", "delay": "500ms", "queue": 49}, ""),
        (
            "$ns duplex-link $a $b 1e5 500us CoDel",
            {"rate": "100kbit", "delay": "500us", "qdisc": "codel"},
            "",
        ),
        (
            "Queue set limit_ 8; $ns duplex-link $a $b 1Mb 0 SFQ",
            {"queue": 7, "qdisc": "wf2q"},
            "wf2q stands in",
        ),
        ("$ns duplex-link $a $b 1Mb 0 CBQ", {"qdisc": None}, "Queue/CBQ, for which fifo"),
        (
            "Queue/RED set thresh_ 4; Queue/RED set q_weight_ 0.1; $ns duplex-link $a $b 1Mb 0 RED",
            {"qdisc": {"type": "red", "min": 4, "max": 12, "ecn": False}},
            "Queue/RED: its variable q_weight_",
        ),
        (
            "$ns simplex-link $a $b 1Mb 1ms DropTail; $ns simplex-link $b $a 2Mb 1ms DropTail",
            {"rate": "1Mbit", "reverse": {"rate": "2Mbit"}},
            "",
        ),
        ("$ns simplex-link $a $b 1Mb 1ms DropTail", {"rate": "1Mbit"}, "which carries both"),
        ("foreach r {1Mb 2Mb} {$ns duplex-link $a $b $r 0 DropTail}", {"rate": "2Mbit"}, ""),
        ("$ns duplex-link $a $b 1Mb 0 DropTail; $ns cost $b $a 3", {"cost": 3}, "it has 3 both ways"),
        (
            "$ns duplex-link $a $b 1Mb 0 DropTail; set e [new ErrorModel]; $ns lossmodel $e $b $a\n"
            "$e unit pkt; $e ranvar [new RandomVariable/Uniform]; $e set rate_ 0.02",
            {"loss": "0%", "reverse": {"loss": "2%"}},
            "",
        ),
        (
            "$ns duplex-link $a $b 1Mb 0 DropTail; set wire [[$ns link $a $b] link]\n"
            "$wire set bandwidth_ [expr {3 * [$wire set bandwidth_]}]",
            {"rate": "3Mbit", "reverse": {"rate": "1Mbit"}},
            "",
        ),
        ('$ns newLan "$a $b" 10Mb 3ms', {"rate": "10Mbit", "delay": "3ms"}, "shared medium"),
        (
            "Simulator instproc join {x y} {$self duplex-link $x $y 3Mb 0 DropTail}; $ns join $a $b",
            {"rate": "3Mbit"},
            "",
        ),
        (
            "$ns duplex-link $a $b [expr {2 * [$ns bw_parse 1Mb]}] [expr {[time_parse 10ms] / 2}] DropTail",
            {"rate": "2Mbit", "delay": "5ms"},
            "",
        ),
        (
            "Simulator instproc between {x y} {$self instvar link_; return $link_([$x id]:[$y id])}\n"
            "$ns duplex-link $a $b 1Mb 0 DropTail; [[$ns between $b $a] set queue_] set limit_ 4",
            {"queue": 49, "reverse": {"queue": 3}},
            "",
        ),
        (
            "Queue instproc triple {} {$self instvar {limit_ most}; set most [expr {3 * $most}]}\n"
            "$ns duplex-link $a $b 1Mb 0 DropTail; set q [[$ns link $a $b] queue]\n"
            "$q triple; $q set limit_ [expr {[$q set limit_] + 1}] # one more\n$q triple",
            {"queue": 452},
            "",
        ),
    ],
)
def test_links(convert, script, settings, omitted):
    lab = convert(PAIR + script)
    assert {key: lab["links"][0].get(key) for key in settings} == settings
    assert [omitted in line for line in lab["omitted"]] == [True] * bool(omitted)


@pytest.mark.parametrize(
    ("script", "flows", "omitted"),
    [
        (
            agents() + '$ns at 1 "$app start"; $ns at 3 exit',
            [{"size": 190, "rate": "448kbit", "duration": "2s"}],
            "",
        ),
        (
            agents() + '$ns at 1 "$app start"; $ns at 3 "$ns halt"; $ns at 5 "$app stop"',
            [{"duration": "2s"}],
            "",
        ),
        (agents() + '$app set maxpkts_ 7; $ns at 1 "$app start"', [{"count": 7}], ""),
        (agents() + '$ns at 1 "$app start"', [{"start": "1s"}], "without an end"),
        (
            agents() + '$ns at 1 "$app start"; $ns at 3 "$app set rate_ 1k"; $ns at 6 exit',
            [{"rate": "448kbit", "duration": "2s"}, {"rate": "1kbit", "start": "3s", "duration": "3s"}],
            "",
        ),
        (
            agents() + "$app set packetSize_ 1500; $app start; $ns at 2 exit",
            [{"size": 730, "rate": "448kbit"}],
            "go as 2 equal ones",
        ),
        (
            agents() + "$app set packetSize_ 42; $app start; $ns at 2 exit",
            [{"size": 64, "rate": "896kbit"}],
            "becomes 84",
        ),
        (
            agents(application="Traffic/Exponential")
            + "$app set idle_time_ 100ms; $app start; $ns at 2 exit",
            [{"on": "500ms", "off": "100ms", "rate": "64kbit"}],
            "take their means",
        ),
        (
            agents("TCP/Newreno", "FTP") + '$ns at 1 "$app start"; $ns at 4 "$app stop"',
            [{"type": "tcp", "window": 20000, "duration": "3s", "congestion": "reno"}],
            "our own Reno",
        ),
        (agents("TCP", "FTP") + '$ns at 1 "$app produce 30"', [{"bytes": 30000}], "our own Reno"),
        (agents("TCP", "Telnet") + "$app start", [], "the traffic of Application/Telnet over Agent/TCP"),
        (agents("Ping") + '$ns at 0.2 "$from send"', [{"type": "ping", "count": 1}], "64 bytes"),
        (
            agents() + "set udp [new Agent/UDP]; $a attach $udp; $ns connect $udp $to\n"
            "$app attach-agent $udp; $app start; $ns at 2 exit",
            [{"from": "a", "to": "b"}],
            "",
        ),
    ],
    ids=lambda value: value.splitlines()[-1].strip() if isinstance(value, str) and "\n" in value else "",
)
def test_traffic(convert, script, flows, omitted):
    lab = convert(script + "\n$ns run")
    entries = zip(lab.get("traffic", []), flows, strict=True)
    assert [{key: entry.get(key) for key in flow} for entry, flow in entries] == flows
    assert [omitted in line for line in lab["omitted"]] == [True] * bool(omitted)


def test_ftp_is_held_to_its_window(load):
    script = agents("TCP", "FTP").replace("1Mb 10ms", "100Mb 50ms") + "$app start; $ns at 20 exit; $ns run"
    with Lab(load(script, "lab.tcl"), clock="virtual") as lab:
        assert lab.run().traffic[0].goodput_bps == pytest.approx(20 * 1000 * 8 / 0.1, rel=0.08)


def test_names_come_from_variables_that_hold_one_node(convert):
    script = """
        set ns [new Simulator]
        proc make {} {set node [$::ns node]; return $node}
        set core [make]; set alias $core
        foreach i {1 2} {set each [make]; set leaf($i) $each}
        make
    """
    assert list(convert(script)["nodes"]) == ["core", "leaf-1", "leaf-2", "n3"]


def test_a_recorder_that_schedules_itself_ends_with_the_run(convert):
    lab = convert(
        agents()
        + """
        proc record {} {
            puts "[$::ns now] [$::to set bytes_]"
            $::ns at [expr {[$::ns now] + 0.5}] record
        }
        set start [new RandomVariable/Uniform]
        $start set min_ 2; $start set max_ 3
        $ns at 0 record; $ns at [$start value] "$app start"; $ns at 60 exit; $ns run
    """
    )
    assert 2 < float(lab["traffic"][0]["start"].removesuffix("s")) < 3
    assert "9: Agent/Null: its variable bytes_, which reads as 0" in lab["omitted"]


def test_a_report_that_divides_by_results_still_ends_the_run(convert):
    script = """
        proc report {} {puts [expr {[$::to set nlost_] / [$::to set npkts_]}]}
        proc finish {} {report; exit 0}
        $ns at 0.5 report; $ns at 1 "$app start"; $ns at 4 finish; $ns at 9 "$app stop"; $ns run
    """
    lab = convert(agents() + script)
    assert [(flow["start"], flow["duration"]) for flow in lab["traffic"]] == [("1s", "3s")]
    assert "10: the rest of an event that needs the variable npkts_: divide by zero" in lab["omitted"]


def test_multicast_and_the_insides_of_ns_are_listed(convert):
    script = """
        Http set TRANSPORT_ FullTcp; [$a set classifier_] install 1 $to
        set udp [new Agent/UDP]; $ns attach-agent $a $udp; $udp set dst_addr_ [Node allocaddr]
        $app attach-agent $udp; $ns at 1 "$app start"; $ns run
    """
    lab = convert(agents() + script)
    assert len(lab["links"]) == 1 and "traffic" not in lab
    assert {
        "8: Http: its variable TRANSPORT_",
        "8: an object that reads as 0: its method install",
        "10: traffic that goes to a dst_addr_, as multicast does",
    } < set(lab["omitted"])


def test_a_script_reaches_nothing_outside(convert, write):
    write("set c [$ns node]", "more.tcl")
    lab = convert(f"""{PAIR}exec touch made
        set file [open made w]; puts $file text; close $file
        file delete more.tcl
        source more.tcl
        set piped [open "|touch made"]; while {{[gets $piped line] >= 0}} {{}}
        after 1000000; vwait never
        foreach way {{{{interp create}} {{chan pipe}} {{tcl::chan::pipe}} {{tcl::file::delete more.tcl}}}} {{
            if {{![catch $way]}} {{error "$way has worked"}}
        }}
        catch {{exit 1}}
        set late [$ns node]
    """)
    assert list(lab["nodes"]) == ["a", "b"]
    assert sorted(path.name for path in Path().iterdir()) == ["lab.tcl", "more.tcl", "saved.yaml"]
    assert {"4: the program 'touch'", "6: the command file", "7: the file 'more.tcl'"} < set(lab["omitted"])


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (PAIR + "$ns duplex-link $a $c 1Mb 1ms DropTail", '4: can\'t read "c": no such variable'),
        (PAIR + "foreach i {1} {\n\n  set x $nope\n}", "6: can't read"),
        (PAIR + "proc f {} {\n  if 1 {\n    expr {1 / 0}\n  }\n}\nf", "6: divide by zero"),
        (PAIR + "proc f {} {\n\n  set x $nope\n}\n$ns at 1 f\n$ns run", "6: can't read"),
        (PAIR + "$ns at 1 finnish\n\n$ns run", "4: unknown command 'finnish'"),
        (
            PAIR + "foreach i {1} {\n  $ns duplex-link $a $b fast 1ms DropTail\n}",
            "5: 'fast' is not a bandwidth",
        ),
        (PAIR + "$ns duplex-link $a $b 1Mb 1ms", "4: wrong number of arguments; it is `duplex-link a b"),
        (PAIR + "$ns duplex-link $a b 1Mb 1ms DropTail", "4: expected a node, not 'b'"),
        (PAIR + "$ns duplexlink $a $b 1Mb 1ms DropTail", "4: the simulator has no method 'duplexlink'; did"),
        (PAIR + "set\xa0c 1", "4: unknown command 'set\\xa0c'; the line has the character NO-BREAK SPACE"),
        (PAIR + "$ns queue-limit $a $b 5", "4: there is no link from a to b"),
        (PAIR + "\nif {1} {\n", "5: missing close-brace"),
        (PAIR + "$ns node-config -adhocRouting AODV", "4: wireless and satellite nodes are not supported"),
        (PAIR + "proc f {} f\nf", "4: too many nested evaluations"),
        (LINKED + "tb-set-ip $a 10.0.0.256", "2: address:"),
        (agents() + '$app set rate_ x\n$ns at 1 "$app start"\n$ns run', "8: rate_ (line 7): 'x' is not a"),
        (LINKED + "[new Application/FTP] start", "5: the Application/FTP of line 5 has no agent"),
        ("set a 1\nif {$argc < 2} {exit 1}", "2: the script ends without a node; note that"),
        (
            'puts "Usage: a N"; puts "N is 1 to 9"; exit',
            "1: the script ends without a node, after printing 'Usage",
        ),
        (PAIR + "$ns at 1 {expr {1 / 0}}\n$ns run", "4: divide by zero"),
        (
            PAIR + "format %f [$a speed]",
            '4: expected floating-point number but got "_o6"; _o6 stands for what speed',
        ),
        (
            PAIR + "$ns duplex-intserv-link $a $b 1Mb 1ms\n$ns link $a $b",
            "5: there is no link from a to b; duplex-intserv-link is not supported",
        ),
        ("source lib.tcl\nbuild", "2: unknown command 'build'; it may be from 'lib.tcl', which is not read"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_name_the_line(errors, script, error):
    assert errors(script, "lab.tcl")[0].startswith(f"lab.tcl:{error}")


@pytest.mark.parametrize(
    ("limit", "value", "script", "error"),
    [
        ("MAX_COMMANDS", 5000, "proc f {} {$::ns after 1 f}; f; $ns run", "still going after 5,000 commands"),
        ("MAX_SILENT_SECONDS", 1, "while 1 {}", "1 s without calling ns"),
        ("MAX_SECONDS", 1, "while 1 {catch {while 1 {}}}", "1 s"),
        ("MAX_MEMORY", 128 << 20, "set s x; while 1 {append s $s}", "a script may take 128 MiB"),
        ("MAX_MESSAGE_BYTES", 1 << 20, "while 1 {puts [string repeat x 9999]}", "more than 1 MiB"),
    ],
)
def test_a_script_without_end_is_stopped(errors, monkeypatch, limit, value, script, error):
    monkeypatch.setattr(interpreter, limit, value)
    assert error in errors(PAIR + script, "lab.tcl")[0]


def test_what_a_script_makes_is_bounded(errors, monkeypatch):
    monkeypatch.setattr(objects, "MAX_PARTS", 1000)
    for loop in ("Agent set v[incr i] 1; new Agent", "$ns rtmodel-at [incr i] down $a"):
        assert errors(f"{LINKED}while 1 {{{loop}}}", "lab.tcl") == [
            "lab.tcl:5: a script makes at most 1,000 objects, variables and events"
        ]


def test_without_tcl_the_package_is_named(load, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LabError, match="the Debian package tcl"):
        load(PAIR, "lab.tcl")


def test_a_damaged_script_gives_a_lab_or_an_error_with_its_file(plan):
    chance, outcomes = random.Random(8), set()
    odd = ["0", "-1", "1e17", "1e-300", "{}", "$ns", "é", "nan", "\\$x"]
    for script in sorted(SCRIPTS.iterdir()) * 20:
        lines = [line.split(" ") for line in script.read_text().splitlines()]
        words = chance.choice(lines)
        words[chance.randrange(len(words))] = chance.choice(odd + chance.choice(lines))
        try:
            outcomes.add(bool(plan("\n".join(map(" ".join, lines)), "lab.tcl")["nodes"]))
        except InputError as error:
            outcomes.add(False)
            assert all(place.file == "lab.tcl" for place, _ in error.problems)
    assert outcomes == {True, False}
