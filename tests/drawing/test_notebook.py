from xml.etree import ElementTree

import pytest
from IPython.core.formatters import DisplayFormatter

from clicknet import Topology


@pytest.fixture
def shown(capsys):
    """What IPython would send to a notebook, by media type. It prints an error and goes on."""
    yield lambda value: DisplayFormatter().format(value)[0]
    assert capsys.readouterr() == ("", "")


def test_a_topology_draws_itself_unless_it_is_very_large(shown):
    svg = ElementTree.fromstring(shown(Topology.load("chain,1"))["image/svg+xml"])
    assert {"h1", "r1", "h2"} <= {text.text for text in svg.iterfind(".//{*}text")}
    assert "image/svg+xml" in shown(Topology())
    assert list(shown(Topology.load("grid,70,70"))) == ["text/plain"]


def test_a_run_and_an_entry_are_tables_and_other_results_are_text(start, shown):
    lab = start("""
        nodes: {failed: host, traffic: host}
        links: [{endpoints: failed -- traffic, delay: 2ms, rate: 10Mbit}]
        traffic:
          - {type: udp, name: <i>, from: failed, to: traffic, rate: 1Mbit}
          - {type: udp, from: traffic, to: failed, rate: 1Mbit}
          - {type: ping, from: failed, to: traffic, expect: {received: 3}}
          - {type: rfc2544, from: failed, to: traffic, sizes: [64, 512], trial: 10ms}
    """)
    result = lab.run()
    page = shown(result)["text/html"]
    assert "1 expectation met" in page and "&lt;i&gt;: udp failed -&gt; traffic" in page
    assert [shown(entry)["text/html"].count("<svg") for entry in result.traffic] == [0, 0, 0, 3]
    assert "traffic (4.1" in shown(lab.traceroute("failed", "traffic"))["text/html"]
    for other in (lab.stats(), lab.show(), lab.logs(), *(entry.received_by for entry in result.traffic[:2])):
        assert list(shown(other)) == ["text/plain"]
