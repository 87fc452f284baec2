use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("Null", 1),
        ("Counter", 1),
        ("AverageCounter", 1),
        ("Tee", 2),
        ("Paint(1)", 1),
        ("PaintTee(1)", 2),
        ("CheckPaint(1)", 2),
        ("PaintSwitch", 2),
        ("Switch(1)", 2),
        ("RoundRobinSwitch", 3),
        ("Strip(1)", 1),
        ("{ input -> Strip(2) -> Unstrip(2) -> output }", 1),
        ("Truncate(30)", 1),
        ("StoreData(1, x)", 1),
        ("SetTimestamp", 1),
        ("{ input -> q :: Queue(9) -> Unqueue(BURST 5) -> output; q[1] -> [1]output }", 2),
        ("{ input -> FrontDropQueue(40) -> Unqueue(BURST 100) -> output }", 1),
        ("{ input -> Queue -> d :: DecIPTTL -> Unqueue(BURST 30) -> output; d[1] -> [1]output }", 2),
        ("{ input -> Queue -> Shaper(1000) -> BandwidthShaper(1Mbps) -> Unqueue(BURST 9) -> output }", 1),
        ("{ input -> Queue -> DelayShaper(1ms) -> RatedUnqueue(5000) -> output }", 1),
        ("{ input -> Queue -> DelayUnqueue(2ms) -> Queue -> BandwidthRatedUnqueue(2Mbps) -> output }", 1),
        ("{ input -> RoundRobinSwitch => Queue, Queue => PrioSched -> Unqueue(BURST 20) -> output }", 1),
        (
            "{ input -> Classifier(9/11, -) => Queue, Queue => RoundRobinSched -> Unqueue(BURST 20) -> output }",
            1,
        ),
        ("{ input -> Tee => Queue, Queue => DRRSched(70) -> Unqueue(BURST 20) -> output }", 1),
        (
            "{ input -> Tee => Queue, Queue => StrideSched(1, 3) -> PullSwitch -> Unqueue(BURST 20) -> output }",
            1,
        ),
    ],
    loners: &["Print(MAXLENGTH 99)"],
    ends: &["InfiniteSource", "RatedSource", "TimedSource", "TimedSink"],
};
