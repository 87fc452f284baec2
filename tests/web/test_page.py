"""`clicknet web`, in a real browser. The labs are on the real clock, so tests wait for what they expect."""

import ast
import http.client
import re
import signal
import subprocess
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from machine import can_have_linux_nodes
from pcap import frames
from playwright.sync_api import expect

from clicknet import Topology
from clicknet.drawing import palette

# The page reads a lab less often the longer that takes, so on a busy machine news can be slow to show.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)
# A notice that is no fault goes away by itself, perhaps before a test has looked.
KEEP_NOTICES = """() => {
    const notice = document.getElementById("notice");
    window.notices = [];
    new MutationObserver(() => notices.push(notice.textContent)).observe(notice, { childList: true });
}"""

MARKUP = "<img src=x onerror=\"document.title='run'\"> & <b>bold</b>"
LAB = """
nodes:
  h1: {kind: host, position: [0, 0]}
  r1: {kind: router, position: [1, 0], forward: "seen :: Counter"}
  r2: {kind: router, position: [2, 0]}
  h2: {kind: host, position: [3, 0]}
links:
  - chain: [h1, r1, r2, h2]
  - {link: r1 -- r2, rate: 1Mbit, queue: 20}
"""


@pytest.fixture
def serve(clicknet):
    """Gives the process of `clicknet web` for a lab, and its address."""
    with ExitStack() as ends:

        def serve(lab, *flags):
            server = ends.enter_context(clicknet.spawn("web", "--lab", lab.name, *flags))
            ends.callback(server.terminate)
            return server, server.stdout.readline().strip()

        yield serve


class Page:
    def __init__(self, page):
        self.page, self.panel = page, page.get_by_role("complementary", name="Selection")
        page.evaluate(KEEP_NOTICES)

    def await_notice(self, text):
        self.page.wait_for_function("text => notices.some((notice) => notice.includes(text))", arg=text)

    def find(self, name):
        """Selects it, and brings it to the middle of the map."""
        self.page.get_by_label("Find a node or link").fill(name)
        self.page.keyboard.press("Enter")
        expect(self.panel.get_by_role("heading", level=2)).to_have_text(name)

    def submit(self, form, **fields):
        form = self.page.get_by_role("form", name=form, exact=True)
        button = form.get_by_role("button").last
        # Until then the last call is under way, at whose end the form is cleared.
        expect(button).to_be_enabled()
        for name, value in fields.items():
            field = form.locator(f"[name='{name}']")
            (field.select_option if name in ("type", "kind") else field.fill)(value)
        button.click()

    def press(self, text):
        self.panel.get_by_role("button", name=text, exact=True).click()

    def latest(self, chart):
        return self.panel.get_by_role("figure", name=chart).locator("h3 span").first

    def flow(self):
        return self.page.get_by_role("list", name="Flows").get_by_role("listitem").first

    def await_colour(self, colour, right=0):
        """Of the map, so many pixels from its middle."""
        self.page.wait_for_function(
            """([colour, right]) => {
                const map = document.getElementById("map");
                const pixel = map.getContext("2d").getImageData(map.width / 2 + right, map.height / 2, 1, 1);
                return [...pixel.data.slice(0, 3)].join() === colour.join();
            }""",
            arg=[list(bytes.fromhex(colour[1:])), right],
        )

    def save(self, path):
        self.page.get_by_label("File").fill(str(path))
        self.page.get_by_role("button", name="Save").click()


@pytest.fixture
def open_page(browser, start, serve):
    """Starts a lab and opens its page, which may raise no error and load nothing from elsewhere."""
    faults = []

    def note_error(line):
        # The server refuses bad input, and a reading of a node that has just been stopped or removed.
        if line.type == "error" and not re.search("status of (400|409)", line.text):
            faults.append(line.text)

    with browser.new_context(viewport={"width": 1360, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_MS)

        def open_page(text, clock="real"):
            lab = start(text, clock=clock)
            address, page = serve(lab)[1], context.new_page()
            page.on("pageerror", faults.append)
            page.on("console", note_error)
            page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            page.goto(address)
            expect(page.get_by_text("Select a node or a link.")).to_be_visible()
            return lab, Page(page)

        yield open_page
        assert faults == []


def test_traffic_is_seen_and_stops_when_its_link_is_cut(open_page):
    lab, page = open_page(LAB)
    page.submit("Traffic", type="udp", source="h1", to="h2", rate="2Mbit", duration="1h")
    expect(page.flow()).to_contain_text("h1 > r1 > r2 > h2")
    page.find("r1 -- r2")
    expect(page.latest("Rate")).to_have_text(re.compile(r"^(9\d\dkbit|1(\.0\d)?Mbit)$"))
    expect(page.latest("Queue")).to_have_text(re.compile("^(19|20|21)$"))
    expect(page.panel.get_by_role("cell", name="queue", exact=True)).to_have_count(2)
    page.await_colour(palette.ALARM)
    page.await_colour(palette.LOAD[-1], right=30)

    page.press("Cut")
    expect(page.panel).to_contain_text("It is down.")
    expect(page.flow()).to_contain_text("h1 > r1, and no farther")
    page.find("r2 -- h2")
    expect(page.latest("Rate")).to_have_text("0bit")
    assert lab.show().links[1].state == "down"

    page.find("r1 -- r2")
    page.press("Restore")
    expect(page.flow()).to_contain_text("r2 > h2")
    page.flow().get_by_role("button", name="Stop").click()
    expect(page.flow()).to_contain_text("stopped")
    expect(page.latest("Rate")).to_have_text("0bit")


def test_an_edited_lab_is_saved_and_runs(open_page, clicknet, tmp_path):
    lab, page = open_page(LAB + "traffic: [{type: ping, from: h1, to: h2}]", "virtual")
    page.submit("Add a node", name="s1", kind="switch", neighbours="r2")
    expect(page.panel.get_by_role("heading", level=2)).to_have_text("s1")
    page.submit("Add a node", name="h3", kind="host", neighbours="")
    expect(page.panel.get_by_role("heading", level=2)).to_have_text("h3")
    page.submit("Add a link", a="h3", b="nowhere")
    page.await_notice("unknown node 'nowhere'")
    page.submit("Add a link", a="h3", b="s1")
    page.panel.get_by_role("button", name="h3 -- s1").click()
    page.submit("Settings", **{"forward.qdisc": "{type: red}"})
    page.await_notice("{type: red} is not JSON")
    page.submit("Settings", **{"forward.qdisc": "", "forward.delay": "3"})
    page.await_notice("needs a unit")
    page.submit("Settings", **{"forward.delay": "3ms"})
    expect(page.panel.get_by_label("reverse delay")).to_have_attribute("value", "3ms")
    page.submit("Settings", **{"reverse.delay": "4ms"})
    expect(page.panel.get_by_label("reverse delay")).to_have_attribute("value", "4ms")
    page.find("h2")
    page.press("Remove")
    page.await_notice("Traffic entries of the topology that went with it: 1.")
    page.submit("Traffic", type="ping", source="r2", to="h3")
    expect(page.flow()).to_contain_text("r2 > s1 > h3")
    expect(page.flow()).to_contain_text("10 packets, 0% lost\nlatency 7ms")

    page.find("h1")
    box = page.page.locator("#map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.await_colour(palette.KINDS["host"].fill)
    page.page.mouse.move(x, y)
    page.page.mouse.down()
    page.page.mouse.move(x, y - 100)
    with page.page.expect_response("**/move_node"):
        page.page.mouse.up()

    saved = tmp_path / "saved.yaml"
    saved.write_text("precious")
    with page.page.expect_event("dialog") as asking:
        page.page.once("dialog", lambda dialog: dialog.dismiss())
        page.save(saved)
    assert "Replace" in asking.value.message and saved.read_text() == "precious"
    page.page.once("dialog", lambda dialog: dialog.accept())
    page.save(saved)
    page.await_notice(f"Saved as {saved}")

    topology = Topology.load(saved)
    assert list(topology.nodes) == list(lab) == ["h1", "r1", "r2", "s1", "h3"]
    assert topology.nodes["h1"].position[1] > 0.3 and topology.nodes["r1"].position == (1, 0)
    (pingall,) = clicknet.json("run", saved, "--clock", "virtual")["traffic"]
    assert (pingall["received"], pingall["loss"]) == (12, 0) and pingall["latency_us"]["max"] > 7000


def test_a_click_node_is_put_between_two_others(open_page):
    lab, page = open_page("nodes: {a: host, b: host}", "virtual")
    page.submit("Add a node", name=" ")
    expect(page.page.locator("#add-node :invalid")).to_be_focused()
    page.submit("Add a node", name="box", kind="click", neighbours="a")
    page.await_notice("the node has only eth0")
    page.submit("Add a node", neighbours="a, b")
    expect(page.panel.get_by_role("heading", level=2)).to_have_text("box")
    assert lab.ping("a", "b").received == 3


@pytest.mark.skipif(not can_have_linux_nodes(), reason="this machine cannot have linux nodes")
def test_a_linux_node_shows_the_kernels_routes(open_page):
    _, page = open_page("base: chain,1\nnodes: {h2: linux}")
    page.find("h2")
    expect(page.panel.get_by_label("Routes")).to_contain_text("via 10.0.1.1 dev eth0")


def test_a_node_shows_its_addresses_routes_and_live_click_graph(open_page):
    lab, page = open_page(LAB, "virtual")
    page.find("r1")
    page.page.locator("#map").click(position={"x": 5, "y": 200})
    expect(page.panel).to_contain_text("Select a node or a link.")
    page.page.locator("#map").click()
    expect(page.panel).to_contain_text("10.0.1.1/24")
    expect(page.panel.get_by_label("Routes")).to_contain_text("10.0.1.2")
    page.press("Click graph")
    counter = page.page.locator("[data-element$='seen']")
    expect(counter).to_contain_text("count 0")
    lab.ping("h1", "h2", count=7)
    expect(counter).to_contain_text("count 14")

    counter.click()
    bytes_seen = page.panel.get_by_role("form", name="byte_count", exact=True)
    bytes_seen.get_by_role("button", name="Read").click()
    expect(bytes_seen).to_contain_text(str(14 * 84))
    page.panel.get_by_role("form", name="reset", exact=True).get_by_role("button", name="Write").click()
    expect(counter).to_contain_text("count 0")

    page.press("Stop")
    expect(page.panel).to_contain_text("It is stopped.")
    assert lab.show().nodes[1].state == "stopped"


def test_a_traceroute_lists_its_hops_and_a_capture_is_downloaded(open_page):
    lab, page = open_page(LAB)
    page.submit("Traffic", type="traceroute", source="h1", to="10.0.2.2")
    expect(page.flow()).to_contain_text(re.compile(r"r2 . h2.*1\. r1 .*2\. r2 .*3\. h2 ", re.DOTALL))
    lab.start("udp", "h1", "h2", rate="100pps", size=200, duration="1h")
    page.find("r2 -- h2")
    page.panel.get_by_label("The next").fill("1")
    with page.page.expect_download() as download:
        page.press("Download pcap")
    assert download.value.suggested_filename == "r2-h2.pcap"
    assert {len(frame) for _, frame in frames(download.value.path())} == {196}


def test_markup_in_names_labels_and_logs_stays_text(open_page, tmp_path):
    topology = Topology()
    topology.add_node(
        "a", label=MARKUP, click=f"Idle -> Print('{MARKUP}') -> Discard; Script(print '{MARKUP}')"
    )
    topology.add_node("b")
    topology.add_link("a", "b", name=MARKUP)
    topology.save(tmp_path / "markup.yaml")
    lab, page = open_page((tmp_path / "markup.yaml").read_text(), "virtual")
    lab.advance("1s")
    page.find(MARKUP)
    page.find("a")
    expect(page.panel.locator("p").first).to_have_text(MARKUP)
    expect(page.panel.get_by_label("Log")).to_contain_text("<b>bold</b>")
    page.press("Click graph")
    page.page.locator("[data-element^='Print']").click()
    page.submit("Traffic", source="b", to=MARKUP)
    expect(page.flow().locator(".bad")).to_contain_text("<img")
    expect(page.page.locator("img, b")).to_have_count(0)
    assert page.page.title() == "lab - clicknet"


def test_a_thousand_nodes_are_shown_with_a_flow_across_them(open_page):
    _, page = open_page("grid,32,32", "virtual")
    expect(page.page.locator("header")).to_contain_text("1,024 nodes, 1,984 links")
    page.submit("Traffic", type="ping", source="r1", to="r1024")
    expect(page.flow()).to_contain_text("(55 more)")


def ask(address, path, **headers):
    """The status of a request that would cut a link."""
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=30)) as connection:
        body = '{"name": "h1 -- r1", "settings": {"state": "down"}}' if "call" in path else None
        connection.request("POST" if body else "GET", path, body, headers)
        return connection.getresponse().status


def test_a_request_without_the_token_or_from_elsewhere_is_refused(start, serve):
    lab = start("chain,1")
    _, address = serve(lab)
    root, host = urlsplit(address).path, urlsplit(address).netloc
    for path in ("", "main.js", "call/set_link", "traffic", "capture?link=h1:eth0&seconds=0"):
        for wrong_root in ("/", f"{root[:-2]}/", f"{root[:-1]}x/", "/%ff/"):
            assert ask(address, wrong_root + path) == 403
        for origin in ("http://example.org", "http://127.0.0.1:1", "null"):
            assert ask(address, root + path, Origin=origin) == 403
        assert ask(address, root + path, Host="example.org", Origin="http://example.org") == 403
    assert ask(address, root + "../server.py") == ask(address, root + "call/_edit") == 404
    assert lab.show().links[0].state == "up"
    assert ask(address, root + "call/set_link", Origin=f"http://{host}") == 200
    assert lab.show().links[0].state == "down"
    listeners = subprocess.check_output(["ss", "-Hltn", f"sport = {urlsplit(address).port}"], text=True)
    assert [line.split()[3] for line in listeners.splitlines()] == [host]


def test_the_command_leaves_the_lab_and_ends_with_it(start, serve, clicknet):
    lab = start("chain,1")
    (first, address), (second, other) = serve(lab), serve(lab)
    assert urlsplit(address).path != urlsplit(other).path
    assert "already in use" in clicknet("web", "--port", urlsplit(address).port, status=2).stderr
    first.send_signal(signal.SIGINT)
    assert first.wait() == 0 and lab.ping("h1", "h2").received == 3
    lab.down()
    assert second.wait() == 3 and "has ended" in second.stderr.read()


def test_open_gives_the_browser_a_private_file_and_not_the_token(start, serve, write, monkeypatch, tmp_path):
    write('#!/bin/sh\nstat -c %a "${1#file://}"; cat "${1#file://}"', "browser")
    (tmp_path / "browser").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(tmp_path / "browser"))
    server, address = serve(start("chain,1"), "--open")
    assert server.stdout.readline() == "600\n" and f"url={address}" in server.stdout.readline()


def test_open_says_when_there_is_no_browser(start, serve, monkeypatch):
    monkeypatch.delenv("BROWSER", raising=False)
    lab = start("chain,1")
    monkeypatch.setenv("PATH", "/nonexistent")
    server, _ = serve(lab, "--open")
    assert "showing" in server.stderr.readline() and "found no browser" in server.stderr.readline()


def test_the_page_reaches_the_lab_only_through_the_public_api(checkout):
    for path in (checkout / "toolstack/clicknet/web").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not re.match(r"clicknet\.(?!web|drawing)", node.module), path
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                assert ast.unparse(node.value) == "self", f"{path}: {ast.unparse(node)}"
