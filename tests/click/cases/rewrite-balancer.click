// Two UDPRewriters share a RoundRobinIPMapper and a named pattern, and SourceIPHashMapper has one server to choose.
AddressInfo(front 192.0.2.1);
IPRewriterPatterns(first front 100-101# 10.2.0.1 53);
turns :: RoundRobinIPMapper(first 0 0, - - 10.2.0.2 5353 0 0);
hashed :: SourceIPHashMapper(64 1, - - 10.2.0.3 - 0 0 1);
out :: ToIPSummaryDump(-, HEADER false, FIELDS src sport dst dport);
FromIPSummaryDump(STOP true, PROTO 17, DATA "!data paint src sport dst dport
0 198.18.0.1 1 192.0.2.1 53
1 198.18.0.2 1 192.0.2.1 53
1 198.18.0.3 1 192.0.2.1 53
0 198.18.0.4 1 192.0.2.1 53
0 198.18.0.1 1 192.0.2.1 53
2 198.18.0.5 1 192.0.2.1 53
") -> PaintSwitch => UDPRewriter(turns), UDPRewriter(turns), UDPRewriter(hashed) -> out;
