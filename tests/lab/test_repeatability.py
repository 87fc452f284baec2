"""On the virtual clock, the seed fixes everything."""

import pytest

LAB = """
    arp: dynamic
    nodes:
      h1..h4: host
      r1..r3: router
      lan: switch
    links:
      - {star: [lan, h1..h3, r1], loss: 2%}
      - {chain: [r1..r3], rate: 20Mbit, delay: 1ms, queue: 30, loss: 1%, mtu: 1000}
      - r3 -- h4
    traffic:
      - {type: udp, from: h1, to: h4, rate: 15Mbit, duration: 500ms}
      - {type: udp, from: h2, to: h4, rate: 9Mbit, size: 300, flows: 7, duration: 500ms}
      - {type: ping, from: h3, to: h4, count: 300, interval: 0, start: 100ms}
      - {type: ping, from: h4, to: h1, count: 300, interval: 0, start: 100ms, ttl: 3}
      - {type: traceroute, from: h4, to: h2}
      - {type: pingall}
"""


def repeatable(result):
    return {key: value for key, value in result.items() if key not in ("startup_ms", "wall_s", "seed")}


def test_the_same_seed_gives_the_same_result_and_another_does_not(run):
    first, again, other = (repeatable(run(LAB, seed=seed)) for seed in (3, 3, 4))
    assert first == again
    assert first["drops"] != other["drops"]


@pytest.mark.parametrize("limit", ["1", "7"])
def test_the_batch_limit_changes_no_result(run, monkeypatch, limit):
    usual = repeatable(run(LAB))
    monkeypatch.setenv("CLICKNET_BATCH", limit)
    assert repeatable(run(LAB)) == usual


def test_an_unrelated_node_changes_no_other_links_losses(run):
    def losses(first_nodes, first_links, more_traffic):
        result = run(f"""
            nodes: {{{first_nodes} h1..h2: host, r: router}}
            links: [{first_links} {{chain: [h1, r, h2], loss: 10%}}]
            traffic: [{{type: udp, from: h1, to: h2, rate: 1kpps}}, {more_traffic}]
        """)
        return [drop for drop in result.drops if "extra" not in drop.at], result.traffic[0].outage_us

    alone = losses("", "", "")
    assert len(alone[0]) == 2
    busy_neighbour = "{type: udp, from: extra, to: r, rate: 5kpps}"
    assert losses("extra: host,", "{endpoints: [extra, r], loss: 50%},", busy_neighbour) == alone
