import pytest

from clicknet.errors import InputError
from clicknet.expect import judge
from clicknet.topology.traffic import read_traffic

LATENCY = {"min": 46_000.0, "mean": 46_740.0, "p50": 46_700.0, "p99": 48_000.0, "max": 49_000.0}
RESULTS = {
    "udp": {
        "sent": 10**6,
        "received": 10**6 - 1,
        "loss": 1e-6,
        "latency_us": LATENCY,
        "pps": 14_880_952.0,
        "bps": 9.9e9,
        "outage_us": 1500.0,
        "received_by": {"h2": 7},
        "sources": {"10.0.0.1": 7},
    },
    "ping": {"sent": 3, "received": 0, "loss": 1.0, "latency_us": None},
    "traceroute": {
        "reached": True,
        "hops": [
            {"node": "010", "address": "10.0.0.2", "latency_us": 20.0},
            {"node": "h2", "address": "10.0.1.2", "latency_us": 40.0},
        ],
    },
    "pingall": {"loss": 0.9999, "unreachable": [["a", "b"]]},
    "read": {"value": "18446744073709551615\n"},
}


def failures(traffic_type, expect, overloaded=False):
    ends = {"pingall": {}, "read": {"node": "a", "handler": "c.count"}}.get(
        traffic_type, {"from": "a", "to": "b"}
    )
    traffic = read_traffic({"type": traffic_type, **ends, "expect": expect})
    return judge(traffic.expect, RESULTS[traffic_type], overloaded)


@pytest.mark.parametrize(
    ("traffic_type", "field", "met", "unmet"),
    [
        ("udp", "loss", ["< 0.1%", "0.0001%", "!= 0%"], ["0%", "0", "0.000%"]),
        ("udp", "bps", [">= 9.9Gbit", "10Gbit", "> 9e9"], ["> 9.9Gbit", "10.0Gbit"]),
        ("udp", "pps", [">= 14.8Mpps", "14.88Mpps"], ["14.880Mpps"]),
        ("udp", "latency", ["46.7ms", "47ms", "> 40ms"], ["46.8ms", "46.70ms", "!= 46.7ms"]),
        ("udp", "latency.p99", ["48ms"], ["< 48ms"]),
        ("udp", "latency_us.max", ["49000", "< 1s"], ["< 500"]),
        ("udp", "outage", ["1.5ms"], ["< 1ms"]),
        ("udp", "received", [999_999, "< 1e6"], ["1e6"]),
        ("udp", "received_by", [1], [7]),
        ("udp", "received_by.h2", [7], [0]),
        ("udp", "received_by.h3", [0], ["> 0"]),
        ("udp", "sources.10.0.0.1", [7], [0]),
        ("ping", "loss", ["100%"], ["< 100%"]),
        ("ping", "latency", [], ["< 1s", "> 1s", "!= 1s"]),
        ("ping", "duplicated", [], [0]),
        ("pingall", "loss", ["> 99%"], ["100%"]),
        ("pingall", "unreachable", [1], [0, []]),
        ("pingall", "unreachable.0.1", ["b"], ["a"]),
        ("traceroute", "hops", [2, "<= 2"], [5]),
        ("traceroute", "hops.0.node", ["010", "!= h2"], ["10"]),
        ("traceroute", "hops.-1.address", ["10.0.1.2", r"~ ^10\."], ["10.0.0.2"]),
        ("traceroute", "hops.1.latency", ["40us"], ["20us"]),
        ("traceroute", "hops.2.node", [], ["!= h2"]),
        ("traceroute", "reached", [True, "yes"], [False]),
        ("read", "value", [2**64 - 1, "> 5", "~ ^1"], [2**64 - 2, "< 5", "~ ^2", "many"]),
    ],
)
def test_comparisons(traffic_type, field, met, unmet):
    verdicts = [not failures(traffic_type, {field: expected}) for expected in met + unmet]
    assert verdicts == [True] * len(met) + [False] * len(unmet)


def test_a_failure_shows_what_was_written_and_what_was_measured():
    assert failures("udp", {"latency": ["> 40ms", "<  45MS"], "received_by": {"h2": 8}}) == [
        {"field": "latency", "expected": "<  45MS", "actual": 46_740.0},
        {"field": "received_by.h2", "expected": "8", "actual": 7},
    ]


def test_overload_fails_rates_and_times_only():
    expect = {"loss": "< 1%", "sent": 10**6, "bps": "> 0", "pps": "> 0", "latency": "> 0", "outage": "> 0"}
    assert failures("udp", expect) == []
    assert [failed["field"] for failed in failures("udp", expect, True)] == [
        "bps",
        "pps",
        "latency",
        "outage",
    ]


@pytest.mark.parametrize(
    ("traffic_type", "expect", "message"),
    [
        ("ping", {"latncy": "< 1ms"}, "unknown ping result 'latncy'; did you mean 'latency'?"),
        ("ping", {"bps": "> 0"}, "unknown ping result 'bps'; expected one of sent,"),
        ("ping", {"latency.p95": "1ms"}, "latency.p95: there is no such result; write latency.min,"),
        ("ping", {"latency": "< 500"}, "latency: '500' needs a unit"),
        ("ping", {"loss": 0.5}, "loss: '0.5' needs a unit"),
        ("ping", {"sent": []}, "sent: '[]' is not a whole number"),
        ("traceroute", {"reached": "> 1"}, "reached: > compares numbers"),
        ("read", {"value": "~ ("}, "value: '(' is not a regular expression"),
    ],
)
def test_bad_expectations_are_refused_when_read(traffic_type, expect, message):
    with pytest.raises(InputError) as caught:
        failures(traffic_type, expect)
    assert str(caught.value).startswith(message)
