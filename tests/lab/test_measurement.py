"""Traffic patterns, RFC 2544, captures, time series and sweeps."""

import csv
import io
import os
import signal
import statistics
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from machine import until
from pcap import FAULTY, frames, probes, tshark
from pytest import approx

from clicknet import InputError

LINE = "base: chain,2\nlinks: [{link: r1 -- r2, name: l, rate: 10Mbit, delay: 1ms}]\n"


def rows(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text())))


def sending_times(lab, **keys):
    with lab.capture("h1:eth0", "sent.pcap"):
        lab.perf("h1", "h2", size=64, **keys)
    return [time for _, _, time in probes("sent.pcap")]


def test_poisson_gaps_are_exponential(start):
    gaps = [
        b - a for a, b in pairwise(sending_times(start(LINE), rate="1kpps", pattern="poisson", count=40_000))
    ]
    assert (statistics.mean(gaps), statistics.stdev(gaps)) == (approx(1e6, rel=0.02), approx(1e6, rel=0.03))
    assert statistics.median(gaps) == approx(0.693e6, rel=0.03)


def test_a_source_that_is_on_and_off(start):
    lab = start(LINE)
    times = sending_times(lab, rate="1kpps", on="3ms", off="7ms", duration="25ms")
    assert [time / 1e6 for time in times] == [0, 1, 2, 10, 11, 12, 20, 21, 22]
    times = sending_times(lab, rate="10kpps", on="10ms", off="30ms", pattern="poisson", duration="100s")
    pauses = [b - a for a, b in pairwise(times) if b - a > 2e6]
    assert (len(times), statistics.stdev(pauses)) == (approx(250_000, rel=0.08), approx(30e6, rel=0.1))


def test_imix_has_its_sizes_and_keeps_its_rate(start):
    lab = start(LINE)
    with lab.capture("l", "l.pcap"):
        flow = lab.perf("h1", "h2", size="imix", rate="8Mbit", count=12_000)
    assert Counter(len(frame) + 4 for _, frame in frames("l.pcap")) == {64: 7000, 594: 4000, 1518: 1000}
    assert (flow.size, flow.bps) == ("imix", approx(8e6, rel=1e-3))
    assert lab.perf("h1", "h2", size="imix").bps == approx(10e6, rel=0.005)


def test_rfc2544_finds_the_line_rate_at_each_size(start):
    result = start(LINE).start("rfc2544", "h1", "h2", trial="200ms", bidirectional=True).wait()
    assert result.sizes == [
        {"size": size, "pps": approx(1e7 / 8 / (size + 20)), "bps": 1e7, "limited_by": "network"}
        | {"latency_us": approx(1000 + (size + 20) * 0.8, abs=0.002)}
        for size in (64, 128, 256, 512, 1024, 1280, 1518)
    ]


def test_rfc2544_searches_for_what_a_node_carries(start):
    lab = start(LINE + "nodes: {r1: {forward: 'Queue(5) -> RatedUnqueue(3000)'}}")
    small, large = lab.start("rfc2544", "h1", "h2", sizes=[64, 1518]).wait().sizes
    assert (small.pps, small.limited_by, large.bps) == (approx(3000, rel=0.015), "network", 1e7)
    (tolerant,) = lab.start("rfc2544", "h1", "h2", sizes=[64], tolerance="25%").wait().sizes
    (capped,) = lab.start("rfc2544", "h1", "h2", sizes=[64], rate="1kpps").wait().sizes
    assert (tolerant.pps, capped.pps, capped.limited_by) == (approx(4000, rel=0.015), 1000, "lab")
    lab.link("l").set(loss="100%")
    assert lab.start("rfc2544", "h1", "h2", sizes=[64], trial="10ms").wait().sizes[0].pps == 0


EVERYTHING = """
base: ring,4
routing: rip
arp: dynamic
ipv6: true
defaults:
  link: {rate: 20Mbit, delay: 2ms, jitter: 1ms, qdisc: fq_codel, burst_loss: 1%,
         duplicate: 1%, phantom: 2Mbit}
nodes: {h1..h2: host, lan: switch}
links:
  - {chain: [h1, lan, r1], vlan: 7}
  - {endpoints: [h2, r3], capture: edge.pcap}
  - {link: r1 -- r2, capture: core.pcap, reorder: 2%, ber: 1e-6}
traffic:
  - {type: tcp, from: h1, to: h2, duration: 2s}
  - {type: tcp, from: h2, to: h1, bytes: 300kB, ipv6: true, congestion: reno}
  - {type: udp, from: h1, to: h2, rate: 1Mbit, size: imix, pattern: poisson, flows: 5}
  - {type: udp, from: h2, to: r1, rate: 1Mbit, ipv6: true}
  - {type: traceroute, from: h2, to: h1}
  - {type: traceroute, from: h2, to: h1, ipv6: true}
  - {type: pingall}
events: [{at: 1s, node: r4, state: down}, {at: 1.5s, node: r4, state: up}]
"""


def test_one_seed_gives_identical_captures_that_tshark_finds_sound(write, clicknet, monkeypatch):
    def captured(seed, *flags):
        result = clicknet.json("run", write(EVERYTHING), "--clock", "virtual", "--seed", seed, *flags)
        assert [(one["packets"], one["missed"]) for one in result["captures"]] == [
            (len(frames(name)), 0) for name in names
        ]
        return [Path(name).read_bytes() for name in names]

    names = ("core.pcap", "edge.pcap")
    other, first = captured(2), captured(1)
    assert captured(1, "--out", "series") == first != other
    monkeypatch.setenv("CLICKNET_BATCH", "1")
    assert captured(1) == first
    for name in names:
        assert tshark(name, "frame.number", only=FAULTY) == []
    seen = {
        protocol
        for name in names
        for (row,) in tshark(name, "frame.protocols")
        for protocol in row.split(":")
    }
    assert seen >= {"arp", "icmp", "icmpv6", "rip", "ripng", "tcp", "udp"}


def test_an_interface_sees_frames_before_the_link_and_a_link_after(start):
    lab = start(LINE)
    with lab.capture("r1:eth1", "near.pcap"), lab.capture("l", "link.pcap") as capture:
        lab.ping("h1", "h2", count=1)
    crossing = 1_000_000 + 122 * 800
    assert [time for time, _ in frames("near.pcap")] == [0, 2 * crossing]
    assert [time for time, _ in frames("link.pcap")] == [crossing, 2 * crossing]
    assert capture.stop() == {"packets": 2, "missed": 0, "error": None}


def test_a_capture_that_cannot_keep_up_counts_what_it_missed(start):
    lab = start("base: chain,1\nname: stalled")
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="nothing reads that pipe"):
        lab.capture("h1:eth0", "pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)), lab.capture("h1:eth0", "pipe") as stalled:
        assert lab.perf("h1", "h2", rate="10Gbit", count=100_000).received == 100_000
    assert stalled.stop().missed > 99_000 and stalled.stop().packets + stalled.stop().missed == 100_000
    with lab.capture("h1:eth0", "/dev/full") as full:
        lab.ping("h1", "h2")
    assert (full.stop().missed, "No space left" in full.stop().error) == (6, True)


def test_the_command_pipes_a_capture_until_it_is_stopped(write, clicknet):
    clicknet("up", write(LINE), "--clock", "virtual")
    with subprocess.Popen(
        [clicknet.program, "capture", "r2:eth0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as capture:
        assert b"capturing r2:eth0" in capture.stderr.readline()
        clicknet("ping", "h1", "h2")
        # The frames come while it runs.
        assert len(frames(capture.stdout.read(24 + 6 * (16 + 98)))) == 6
        capture.send_signal(signal.SIGTERM)
        assert (capture.stdout.read(), capture.stderr.read(), capture.wait()) == (
            b"",
            b"6 frames captured, 0 missed\n",
            0,
        )
    clicknet("capture", "l", "-w", "quiet.pcap", "--duration", "1ms")
    assert frames("quiet.pcap") == []
    assert "there is no link on r1:eth7" in clicknet("capture", "r1:eth7", "-w", "x.pcap", status=2).stderr
    clicknet("down")


def test_time_series_show_each_interval(write, clicknet):
    write(
        LINE
        + """
traffic:
  - {type: udp, name: =sum, from: h1, to: h2, rate: 1kpps, size: 605, duration: 3s}
  - {type: tcp, from: h2, to: h1, start: 3s, duration: 2s}
events: [{at: 1s, link: l, loss: 100%}, {at: 2s, link: l, loss: 0, rate: 2.5Mbit}]
"""
    )
    result = clicknet.json("run", "lab.yaml", "--clock", "virtual", "--out", "out", "--interval", "1s")
    udp, tcp = ([row for row in rows("out/flows.csv") if row["entry"] == entry] for entry in "01")
    assert [(row["time_s"], row["name"], row["sent"], row["received"]) for row in udp[:2]] == [
        ("1.0", "'=sum", "1000", "999"),
        ("2.0", "'=sum", "1000", "0"),
    ]
    assert (udp[0]["bps"], udp[0]["latency_us"], udp[1]["latency_us"]) == ("4995000", "1500.0", "")
    assert sum(int(row["received"]) for row in udp) == result["traffic"][0]["received"]
    assert sum(int(row["bps"]) for row in tcp) == 8 * result["traffic"][1]["bytes"]
    link = [row for row in rows("out/links.csv") if (row["link"], row["from"]) == ("l", "r1")]
    assert [(int(row["bps"]), int(row["drops"]), int(row["queued"])) for row in link[:3]] == [
        (4_995_000, 0, 0),
        (0, 1000, 0),
        (2_500_000, 0, approx(500, abs=1)),
    ]


def test_a_sweep_has_a_row_for_each_run_whatever_the_number_of_jobs(write, clicknet):
    write("""
        params: {DELAY: 1ms, LOSS: 0}
        base: chain,1
        links: [{link: h1 -- r1, delay: $DELAY, loss: $LOSS}]
        traffic: [{type: udp, from: h1, to: h2, rate: 1kpps}]
    """)
    arguments = ("sweep", "lab.yaml", "--set", "DELAY=1ms,2ms", "--set", "LOSS=0,50%", "--seed", "1..3")
    clicknet(*arguments, "--out", "out")
    assert clicknet(*arguments, "--jobs", 1).stdout == Path("out/sweep.csv").read_text()
    table = rows("out/sweep.csv")
    assert [(row["DELAY"], row["LOSS"], row["seed"], row["latency_us.mean"]) for row in table] == [
        (f"{delay}ms", loss, seed, f"{delay}000.0")
        for delay in (1, 2)
        for loss in ("0", "50%")
        for seed in "123"
    ]
    alone = clicknet.json("run", "lab.yaml", "--clock", "virtual", "--set", "LOSS=50%", "--seed", 2)
    assert table[3]["received"] != table[4]["received"] == str(alone["traffic"][0]["received"])
    refused = clicknet("sweep", "lab.yaml", "--set", "DELAY=1ms,2", status=2)
    assert (refused.stdout, "needs a unit" in refused.stderr) == ("", True)


def test_an_interrupted_sweep_leaves_no_lab(write, clicknet, run_dir):
    write("base: chain,1\ntraffic: [{type: udp, from: h1, to: h2, rate: 1Gbit, duration: 2min}]")
    with clicknet.spawn("sweep", "lab.yaml", "--seed", "1..50") as sweep:
        until(lambda: run_dir.exists() and os.listdir(run_dir), 120)
        sweep.send_signal(signal.SIGINT)
        assert sweep.wait(30) == 130


def test_the_bufferbloat_study_shows_what_it_is_named_for(checkout, clicknet):
    study = clicknet(
        "sweep", checkout / "topologies/bufferbloat.yaml", "--set", "QDISC=fifo,codel,fq_codel"
    ).stdout
    pings = [
        float(row["latency_us.mean"]) / 1000
        for row in csv.DictReader(io.StringIO(study))
        if row["name"] == "call"
    ]
    assert pings[0] > 200 and 23 < pings[1] < 30 and 20 < pings[2] < 22
