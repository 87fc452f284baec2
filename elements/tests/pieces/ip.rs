use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("CheckIPHeader", 2),
        ("MarkIPHeader", 1),
        ("CheckTCPHeader", 2),
        ("CheckUDPHeader", 2),
        ("CheckICMPHeader", 2),
        ("GetIPAddress(16)", 1),
        ("SetIPAddress(2.2.2.1)", 1),
        ("SetIPChecksum", 1),
        ("DropBroadcasts", 2),
        ("IPGWOptions(1.2.3.4)", 2),
        ("FixIPSrc(1.2.3.4)", 1),
        ("DecIPTTL", 2),
        ("IPFragmenter(68)", 2),
        ("IPReassembler", 1),
        ("IPMirror", 1),
        ("IPEncap(4, 1.1.1.1, 2.2.2.2)", 1),
        ("UDPIPEncap(1.1.1.1, 1, 2.2.2.3, 2, true)", 1),
        ("ICMPPingResponder", 2),
        ("{ input -> ICMPError(1.2.3.4, timeexceeded) -> Paint(9, 40) -> output }", 1),
        ("EtherEncap(0x0800, 2:0:0:0:0:1, 2:0:0:0:0:2)", 1),
        ("EtherMirror", 1),
        ("HostEtherFilter(2:0:0:0:0:2)", 2),
        (
            "{ input -> r :: ARPResponder(2.2.2.0/24 2:0:0:0:0:2) -> Paint(9, 40) -> output; r[1] -> [1]output }",
            2,
        ),
        (
            "{ input -> a :: ARPQuerier(1.1.1.1, 2:0:0:0:0:1, GIVE_UP 3s) -> output;
           a[1] -> ARPResponder(2.2.2.0/31 2:0:0:0:0:2) -> [1]a }",
            1,
        ),
    ],
    loners: &["IPPrint(PAYLOAD ascii)", "ARPPrint"],
    ends: &["AddressInfo", "PortInfo"],
};
