use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("{ input -> RoundRobinSwitch => [0, 1]ValeSwitch[0, 1] => [0, 1]output }", 2),
        ("{ input -> h :: ValeHub -> Discard; Idle, Idle => [1, 2]h[1, 2] => [0, 1]output }", 2),
        ("Link(RATE 1Mbps, DELAY 1ms, QUEUE 20, LOSS 0.1)", 1),
        ("Link(RATE 1Mbps, DELAY 1ms, JITTER 1ms, REORDER 0.2, CORRUPT 0.1, QDISC fq_codel)", 1),
        ("{ input -> LinkQueue(codel, 2000) -> Unqueue -> output }", 1),
        (
            "{ input -> v :: VLANSwitch(1 all, 1, 2 1) -> Discard; Idle, Idle => [1, 2]v[1, 2] => [0, 1]output }",
            2,
        ),
        ("{ input -> RIP(t, eth0, QUIET true) -> Discard; Idle -> t :: RadixIPLookup -> output }", 1),
        ("{ input -> RIPng(t, eth0, QUIET true) -> Discard; Idle -> t :: LookupIP6Route -> output }", 1),
        ("{ input -> t :: TCPEndpoint -> Discard; t[1] -> output }", 1),
        ("TrafficSink", 1),
        ("{ input -> s :: Sockets -> Discard; s[1] -> output }", 1),
        ("Portals", 1),
    ],
    loners: &[],
    ends: &[
        "FromDevice",
        "ToDevice",
        "TrafficSource",
        "ControlSocket",
        "KernelTun",
        "KernelTap",
        "FromHost",
        "ToHost",
    ],
};
