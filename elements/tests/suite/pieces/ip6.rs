use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        (r#"ContentMatch(one \<01>, letter "a" nocase, pair \<0202>)"#, 2),
        ("IPsecEncap(50)", 1),
        // A whole tunnel, into which some packets are routed.
        (
            "{ input -> t :: RadixIPsecLookup(2.2.2.0/31 9.9.9.9 1 7 0123456789abcdef fedcba9876543210 1 64, 0.0.0.0/0 2);
           t[1] -> IPsecESPEncap -> IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecAES(0) -> IPsecAuthHMACSHA1(1)
             -> IPsecESPUnencap -> output; t[0] -> Discard; t[2] -> [1]output }",
            2,
        ),
        // Each receiving element, given what is not ESP.
        (
            "{ input -> t :: RadixIPsecLookup(2.2.2.3 0, 0.0.0.0/0 1 7 0123456789abcdef fedcba9876543210 1 64);
           t[1] -> IPsecAES(0) -> a :: IPsecAuthHMACSHA1(1) -> output; a[1] -> IPsecESPUnencap -> output;
           t[0] -> Discard; t[2] -> [1]output }",
            2,
        ),
        ("CheckIP6Header(::1)", 2),
        ("CheckIP6Checksum", 2),
        ("FixIP6Src(1::1)", 1),
        ("ICMP6PingResponder", 2),
        ("{ input -> n :: IP6Neighbors(eth0) -> Discard; Idle -> [1]n[1] -> output }", 1),
        ("{ input -> [1]n :: IP6Neighbors(eth0) -> Discard; Idle -> n[1] -> output }", 1),
        ("MarkIP6Header", 1),
        ("GetIP6Address(24)", 1),
        ("SetIP6Address(2001:db8::1)", 1),
        ("LookupIP6Route(202:200::/31 fe80::1 0, 202:202::/32 1, 2001:db8::1 2)", 3),
        ("DecIP6HLIM", 2),
        ("IP6Mirror", 1),
        ("IP6Encap(4, 1::1, DST_ANNO)", 1),
        ("UDPIP6Encap(1::1, 1, 2::2, 2)", 1),
        ("{ input -> ICMP6Error(1::1, 3, 0) -> Paint(9, 40) -> output }", 1),
        ("{ input -> IP6NDAdvertiser(::/0 2:0:0:0:0:2) -> Paint(9, 40) -> output }", 1),
        (
            "{ input -> s :: IP6NDSolicitor(1::1, 2:0:0:0:0:1) -> output;
           s[1] -> IP6NDAdvertiser(202:200::/31 2:0:0:0:0:2) -> [1]s }",
            1,
        ),
    ],
    loners: &["IP6Print(CONTENTS true)"],
    ends: &[],
};
