use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("{ input -> RoundRobinSwitch => [0, 1]ValeSwitch[0, 1] => [0, 1]output }", 2),
        ("{ input -> h :: ValeHub -> Discard; Idle, Idle => [1, 2]h[1, 2] => [0, 1]output }", 2),
        ("Link(RATE 1Mbps, DELAY 1ms, QUEUE 20, LOSS 0.1)", 1),
        ("TrafficSink", 1),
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
