use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("IPRewriter(pattern 9.0.0.1 1-9# - - 0 1, MAPPING_CAPACITY 5, GUARANTEE 0, REPLY_ANNO PAINT)", 2),
        ("TCPRewriter(keep 0 1, MAPPING_CAPACITY 3)", 2),
        ("UDPRewriter(pattern 2.2.2.1 7 1.1.1.1 7 1 0, REAP_INTERVAL 1, TIMEOUT 1)", 2),
        ("IPAddrRewriter(pattern 2.2.2.0/30# - 0 1)", 2),
        ("IPAddrPairRewriter(pattern 9.0.0.1-9.0.0.3# 8.0.0.1 0 1)", 2),
        ("ICMPPingRewriter(pattern 9.0.0.1 - 1-2# 0 1)", 2),
        (
            "{ IPRewriterPatterns(few 9.0.0.1 1-2# - -); m :: RoundRobinIPMapper(few 0 1, - - 8.0.0.1 - 1 0);
           input -> r :: IPRewriter(m) -> output; r[1] -> [1]output }",
            2,
        ),
        (
            "{ m :: SourceIPHashMapper(9 1, - - 8.0.0.1 - 0 0 1, - - 8.0.0.2 - 1 1 2);
           input -> r :: IPRewriter(m) -> output; r[1] -> [1]output }",
            2,
        ),
        (
            "{ input -> FTPPortMapper(r, r, 0) -> r :: TCPRewriter(pattern 9.0.0.1 1-99# - - 0 0) -> output }",
            1,
        ),
        (
            "{ input -> r :: IPRewriter(pattern 9.0.0.1 1-99# - - 0 0) -> ICMPError(1.2.3.4, unreachable)
           -> Paint(9, 40) -> ICMPRewriter(r) -> output }",
            1,
        ),
        ("{ Idle -> r :: IPAddrRewriter(drop) -> Idle; input -> ICMPRewriter(r) -> output }", 1),
    ],
    loners: &[],
    ends: &[],
};
