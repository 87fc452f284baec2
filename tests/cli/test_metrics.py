"""Prometheus, Graphite and `stats --watch`, against arithmetic on the virtual clock."""

import http.client
import json
import os
import pty
import re
import signal
import socket
import subprocess
import termios
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from clicknet.cli import render
from clicknet.metrics import graphite
from clicknet.metrics.rates import rates

ODD = 'é a.b;c=d~"\\n{x}'
# 2,000 frames of 10,000 bits each second, at a link that carries half of them.
LAB = f"""
    name: demo 1.0
    base: chain,2
    links: [{{link: r1 -- r2, name: '{ODD}', rate: 10Mbit, queue: 10}}]
"""


@pytest.fixture
def lab(start):
    lab = start(LAB)
    lab.start("udp", "h1", "h2", rate="2kpps", size=1230, duration="10s")
    lab.advance("1.0001s")
    return lab


@pytest.fixture
def spawn(clicknet):
    spawned = []
    yield lambda *arguments: spawned.append(clicknet.spawn(*arguments)) or spawned[-1]
    for process in spawned:
        process.kill()
        process.communicate()


def samples(text):
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def scrape(url, token=None):
    connection = http.client.HTTPConnection(urlsplit(url.strip()).netloc, timeout=60)
    connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_prometheus_accounts_for_every_packet(clicknet, lab):
    found = samples(clicknet("metrics").stdout)
    assert found["clicknet_link_packets_total", "h1", "demo 1.0", "h1 -- r1", "r1"] == 2001
    assert found["clicknet_link_bytes_total", "h1", "demo 1.0", "h1 -- r1", "r1"] == 2001 * 1230
    assert found["clicknet_link_packets_total", "r2", "demo 1.0", "r2 -- h2", "h2"] == 1000
    held = found["clicknet_link_held_packets", "r1", "demo 1.0", ODD, "r2"]
    assert found["clicknet_dropped_packets_total", ODD, "", "demo 1.0", "queue"] == 2001 - 1000 - held
    assert found["clicknet_time_seconds", "demo 1.0"] == 1.0001
    assert found["clicknet_node_failed", "demo 1.0", "r1"] == 0


def test_the_endpoint_wants_its_token_and_ends_with_the_lab(spawn, lab):
    server = spawn("metrics", "--listen", "0")
    url, token = server.stdout.readline(), server.stdout.readline().split()[-1]
    assert url.startswith("http://127.0.0.1:")
    for wrong in (None, token[:-1], "é"):
        assert scrape(url, wrong) == (401, "this needs the bearer token\n")
    lab.advance("1s")
    assert samples(scrape(url, token)[1])["clicknet_time_seconds", "demo 1.0"] == 2.0001
    lab.down()
    assert (server.wait(60), "has ended" in server.stderr.read()) == (3, True)


def test_a_token_file_is_made_private_and_used_again(spawn, lab):
    tokens = set()
    for stop in (signal.SIGINT, signal.SIGTERM):
        server = spawn("metrics", "--listen", "0", "--token-file", "token")
        url = server.stdout.readline()
        tokens.add(token := Path("token").read_text().strip())
        assert (scrape(url)[0], scrape(url, token)[0]) == (401, 200)
        server.send_signal(stop)
        assert (server.communicate(timeout=60), server.returncode) == (("", ""), 0)
    assert (len(tokens), os.stat("token").st_mode & 0o777) == (1, 0o600)


def test_the_token_is_left_out_only_on_request(clicknet, spawn, lab, write):
    assert scrape(spawn("metrics", "--listen", "0", "--no-token").stdout.readline())[0] == 200
    empty = write("\n", "token")
    assert (
        "a token is one word" in clicknet("metrics", "--listen", "0", "--token-file", empty, status=2).stderr
    )


def test_a_port_that_is_taken_or_deaf_is_named(clicknet, lab):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        where = "{}:{}".format(*taken.getsockname())
        assert f"cannot listen on {where}" in clicknet("metrics", "--listen", where, status=2).stderr
        assert f"cannot send to {where}" in clicknet("metrics", "--graphite", where, status=2).stderr


def test_graphite_gets_lines_whose_names_can_be_read_back(spawn, lab):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        before = int(time.time())
        spawn("metrics", "--graphite", str(server.getsockname()[1]), "--interval", "10ms")
        for _ in range(2):
            with server.accept()[0] as connection, connection.makefile(encoding="ascii") as stream:
                lines = [line.split() for line in stream]
    assert all(before <= int(stamp) <= time.time() for _, _, stamp in lines)
    found = {tuple(map(unquote, path.split("."))): float(value) for path, value, _ in lines}
    assert found["clicknet", "demo 1.0", "link_packets", "r2:h2", "r2", "h2"] == 1000
    assert found["clicknet", "demo 1.0", "dropped_packets", ODD, "-", "queue"] == lab.stats().drops[0].packets


def test_graphite_keeps_similar_names_apart(start):
    names = ["a b", "a_b", "a.b", "a%2Eb", "h1:r1", "~a"]
    links = [{"endpoints": ["h1", "r1"], "name": name} for name in names]
    lab = start(json.dumps({"base": "chain,1", "links": links}))
    paths = [line.split()[0] for line in graphite.lines(lab.stats(), 0).splitlines()]
    assert len(set(paths)) == len(paths)
    assert not set("".join(paths)) & set("~;*?[]{}(),/")


def test_rates_are_those_of_the_labs_clock_with_the_busiest_first(lab):
    before = lab.stats()
    lab.advance("500ms")
    report = rates(before, lab.stats())
    assert [(link.from_, link.pps, link.bps) for link in report.links] == [
        ("h1", 2000, 20e6),
        ("r1", 1000, 10e6),
        ("r2", 1000, 10e6),
    ]
    assert [(drop.at, drop.reason, drop.pps) for drop in report.drops] == [(ODD, "queue", 1000)]
    assert "stands still" in render.rates(rates(before, before))


@pytest.mark.parametrize("height", [10, 23, 60])
def test_the_watch_fills_its_window_and_keeps_room_for_drops(start, height):
    lab = start("base: chain,30\ndefaults: {link: {loss: 1%}}")
    before = lab.stats()
    lab.perf("h1", "h2", rate="1kpps", count=2000)
    lines = render.rates(rates(before, lab.stats()), height).splitlines()
    assert len(lines) == height
    assert sum("more (--json lists all)" in line for line in lines) == 2


def test_a_watch_that_is_piped_prints_plain_text_or_json_lines(spawn, lab):
    plain, lines = (spawn("stats", "--watch", "--interval", "20ms", *flag) for flag in ([], ["--json"]))
    assert plain.stdout.readline() == "demo 1.0 at 1s\n"
    assert json.loads(lines.stdout.readline())["interval_s"] == 0
    lab.advance("1s")
    # The watch may look at the lab any number of times during that second.
    reports = [json.loads(lines.stdout.readline())]
    while reports[-1]["time_s"] < 2:
        reports.append(json.loads(lines.stdout.readline()))
    assert max(reports, key=lambda report: report["interval_s"])["links"][0]["name"] == "h1 -- r1"
    lines.send_signal(signal.SIGINT)
    assert (lines.communicate(timeout=60)[1], lines.returncode) == ("", 0)


def test_a_watch_on_a_terminal_is_cut_to_the_window(clicknet, lab):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (4, 20))
    command = [clicknet.program, "stats", "--watch", "--interval", "20ms"]
    with subprocess.Popen(command, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as watch:
        os.close(terminal)
        try:
            shown = b""
            while b"\x1b[J" not in shown:
                shown += os.read(screen, 4096)
        finally:
            watch.kill()
            os.close(screen)
    page = re.sub(r"\x1b\[\??\d*\w|\r", "", shown.partition(b"\x1b[J")[0].decode())
    assert page == "demo 1.0 at 1s\nthe virtual clock st\n\n"
