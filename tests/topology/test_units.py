import pytest

from clicknet import units


@pytest.mark.parametrize(
    ("parse", "texts", "value"),
    [
        (
            units.parse_rate,
            ["10Gbit", "10Gbps", "10 Gb/s", "10GBIT", "10gbit/s", "1e4Mbit", "1.25GB/s"],
            10**10,
        ),
        (units.parse_rate, ["1MB/s", "1MBps", "1 mbyte/s", "8mbit", "8_000kbit"], 8_000_000),
        (units.parse_rate, ["0", "0.0", "0Gbit"], 0),
        (units.parse_time, ["1.5ms", "1500us", "1500 µs", "1.5MS", ".0015s", "1.5 msec"], 1_500_000),
        (units.parse_time, ["0.1s"], 100_000_000),
        (units.parse_time, ["2min", "120 seconds"], 120 * 10**9),
        (units.parse_packet_rate, ["14.88Mpps", "14880 KPPS"], 14_880_000.0),
        (units.parse_percentage, ["0.1%", "0.1 %", "1e-1%"], 0.001),
        (units.parse_bytes, ["64kB", "64KB", "64000 bytes"], 64_000),
        (units.parse_bytes, ["64KiB"], 65_536),
    ],
)
def test_spellings(parse, texts, value):
    assert [parse(text) for text in texts] == [value] * len(texts)


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (units.parse_rate, "100", "needs a unit, such as 100Mbit or 100Gbit"),
        (units.parse_rate, "10G", "is not a rate"),
        (units.parse_rate, "10MBPS", "could be bits or bytes"),
        (units.parse_rate, "1,5Gbit", "has a comma"),
        (units.parse_rate, "0.1bit", "less than 1bit"),
        (units.parse_rate, "1e999Gbit", "too large"),
        (units.parse_time, "5", "needs a unit, such as 5ms or 5s"),
        (units.parse_time, "-5ms", "negative"),
        (units.parse_time, "5m", "is not a time"),
        (units.parse_time, "nan", "is not a time"),
        (units.parse_percentage, "0.01", "needs a unit, such as 0.01%"),
        (units.parse_percentage, "101%", "more than 100%"),
        (units.parse_bytes, "64kb", "capital B"),
    ],
)
def test_refusals(parse, text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


def test_integers_are_decimal():
    assert [units.parse_integer(text, 0, 10**6) for text in ("010", "1e3", "1_000")] == [10, 1000, 1000]


def test_formats_for_people():
    rates = [units.format_rate(bps) for bps in (0, 128_000, 9_987_400_000, 999_999_999)]
    assert rates == ["0bit", "128kbit", "9.987Gbit", "1Gbit"]
    assert [units.format_time(ns) for ns in (0, 999, 46_741_000, 60 * 10**9)] == [
        "0s",
        "999ns",
        "46.74ms",
        "60s",
    ]
