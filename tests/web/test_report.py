import json
import re
from pathlib import Path

import pytest

from clicknet import Lab, Topology
from clicknet.drawing.palette import IDLE, LOAD
from clicknet.report.page import write_report
from clicknet.results import as_result

MARKUP = "</svg><img src=x.png>"
LAB = f"""
    name: <u>lab
    nodes:
      h1..h3: host
      r1: {{kind: router, label: "{MARKUP}"}}
      r2: {{kind: router, forward: "IPFilter(deny dst udp port 69, allow all)"}}
    links:
      - {{endpoints: h1 -- r1, rate: 100Mbit}}
      - {{endpoints: r1 -- r2, name: "={MARKUP}", rate: 100Mbit, delay: 10ms, queue: 10}}
      - {{endpoints: r2 -- h2, rate: 20Mbit}}
      - r2 -- h3
    traffic:
      - {{type: udp, name: "{MARKUP}", from: h1, to: h2, rate: 10Mbit, duration: 4s, expect: {{loss: 0%}}}}
      - {{type: ping, from: h1, to: h2, start: 0s, expect: {{received: ">= 1"}}}}
      - {{type: udp, from: h1, to: h2, port: 69, count: 7, rate: 10pps, start: 0s}}
      - {{type: rfc2544, from: h1, to: h2, sizes: [1518, 64, 512], trial: 20ms, start: 5s}}
      - {{type: read, node: r1, handler: eth0/ttl.class, expect: {{value: "!= {MARKUP}"}}}}
    events:
      - {{at: 3s, link: r2 -- r1, reverse: {{rate: 5Mbit}}}}
      - {{at: 1s, link: r2 -- h2, state: down}}
      - {{at: 2s, link: r2 -- h2, state: up}}
"""


@pytest.fixture
def report(browser):
    """Opens out/report.html. The test fails if that asks for anything else, or complains."""
    page, heard = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: heard.append(request.url.rpartition("/")[2]))
    page.on("console", lambda message: heard.append(message.text))

    def report():
        page.goto(Path("out/report.html").resolve().as_uri())
        return page

    yield report
    page.close()
    assert heard == ["report.html"]


@pytest.fixture
def result(clicknet, write):
    return as_result(clicknet.json("run", write(LAB), "--clock", "virtual", "--out", "out", status=1))


def rows(page, heading):
    lines = page.locator(f"section:has(h2:text-is('{heading}')) tbody tr").all_inner_texts()
    return [line.strip().split("\t") for line in lines]


def figure(page, heading):
    return page.locator(f"figure:has(b:text-is('{heading}'))")


def corners(line):
    numbers = list(map(float, re.findall(r"[\d.]+", line.locator("path").first.get_attribute("d"))))
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def test_the_tables_say_what_the_result_does_and_markup_stays_text(result, report):
    page = report()
    assert page.inner_text("h1") == "<u>lab" and page.locator("img, u, script").count() == 0
    assert page.locator(".verdict").all_inner_texts() == ["FAILED 1 traffic entry failed."]
    assert rows(page, "Expectations") == [
        ["FAILED", f"{MARKUP}: udp h1 -> h2", "loss", "0%", f"{result.traffic[0].loss * 100:.4g}%"],
        ["met", "ping h1 -> h2", "received", ">= 1", "3"],
        ["met", "read r1 eth0/ttl.class", "value", f"!= {MARKUP}", "'DecIPTTL'"],
    ]
    assert [row[:4] for row in rows(page, "Drops")] == [
        [drop.at, drop.get("element", ""), drop.reason, f"{drop.packets:,}"]
        for drop in sorted(result.drops, key=lambda drop: -drop.packets)
    ]
    assert rows(page, "Over time") == [
        ["1", "1s", "r2 -- h2: state down"],
        ["2", "2s", "r2 -- h2: state up"],
        ["3", "3s", "r2 -- r1: reverse.rate 5Mbit"],
    ]
    assert f"r1: {MARKUP}" in page.locator("svg text").all_text_contents()


def test_the_pictures_show_load_drops_events_and_curves(result, report):
    page = report()
    topology = page.locator("section:has(h2:text-is('Topology')) svg")
    colours = {
        path.text_content().split("\n")[0]: path.get_attribute("stroke")
        for path in topology.locator("path[stroke]:has(title)").all()
    }
    # The middle link is full only at the rate that an event gave it.
    assert colours == {"h1 -- r1": LOAD[0], f"={MARKUP}": LOAD[4], "r2 -- h2": LOAD[2], "r2 -- h3": IDLE}
    assert topology.locator(".drops").count() == len({drop.at for drop in result.drops}) + 1 == 4

    throughput = figure(page, "Throughput")
    down, up, slower = (
        float(mark.locator("text").get_attribute("x")) for mark in throughput.locator(".event").all()
    )
    second, points = up - down, corners(throughput.locator(".line").first)
    before, cut, after = (
        min(points, key=lambda point: abs(point[0] - x - second / 2))[1]
        for x in (down - second, down, slower)
    )
    assert (cut - after) / (cut - before) == pytest.approx(5 / 10, abs=0.02)
    assert figure(page, "Latency, one way").locator(".line path").first.get_attribute("d").count("M") == 2
    curve = corners(figure(page, "Packets a second by frame size").locator(".line"))
    assert len(curve) == 3 and curve == sorted(curve) == sorted(curve, key=lambda point: point[1])


def test_an_overload_comes_first(result, report):
    stored = json.loads(Path("out/result.json").read_text())
    stored |= {"overloaded": True, "lag_us": {"p99": 2500, "max": 9000}}
    write_report("out", Topology.load("lab.yaml"), as_result(stored))
    banner = report().locator(".verdict").first
    assert re.match(r"OVERLOADED\s.*99% within 2.5ms", banner.inner_text())
    assert banner.bounding_box()["y"] < 150


def test_hundreds_of_flows_in_a_long_run_make_a_small_page(write, run_dir, report):
    topology = Topology.load("dumbbell,2")
    for at in range(300):
        topology.add_traffic("udp", "h1", "h3", rate="10pps", duration="2s", start=f"{at}s", port=6000 + at)
    topology.add_traffic("udp", "h2", "h4", rate="5000pps", count=500, start="77s")
    with Lab(topology, clock="virtual") as lab:
        write_report("out", topology, lab.run(series="out"))
    page = report()
    assert (
        Path("out/report.html").stat().st_size < 200_000
        and page.evaluate("document.body.scrollHeight") < 3000
    )
    heights = [y for _, y in corners(figure(page, "Throughput of 301 flows together").locator(".line"))]
    # One interval in three thousand is busy, and it still shows.
    assert len(heights) < 1100 and sum(y < max(heights) - 100 for y in heights) == 1


def test_a_link_that_was_added_during_the_run_is_listed(start, load, report):
    lab = start("chain,1")
    lab.apply(load("base: chain,1\nnodes: {h3: host}\nlinks: [h3 -- r1]"))
    write_report("out", Topology.load("chain,1"), lab.run(series="out"))
    assert "h3 -- r1" in [row[0] for row in rows(report(), "Topology")]


def test_a_run_in_which_frames_only_waited_has_a_report(start, write, report):
    write("1\n100000\n", "stalled")
    lab = start("""
        nodes: {a: host, b: host}
        links: [{endpoints: [a, b], trace: stalled}]
        traffic: [{type: udp, from: a, to: b, rate: 100pps, count: 5, start: 10ms, timeout: 1s}]
    """)
    write_report("out", lab.topology(), lab.run(series="out"))
    assert rows(report(), "Topology") == [["a -- b", "0bit", "5"]]
