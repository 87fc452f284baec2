// IPAddrRewriter and IPAddrPairRewriter hand out a small pool, at random from a seed and in order.
RandomSeed(7);
hosts :: IPAddrRewriter(pattern 192.0.2.0/29 - 0 0);
pairs :: IPAddrPairRewriter(pattern 192.0.2.8-192.0.2.9# 10.9.9.9 0 0);
FromIPSummaryDump(STOP true, CHECKSUM true, PROTO 6, DATA "!data paint src sport dst dport
0 10.1.0.1 1 198.18.0.1 80
0 10.1.0.2 1 198.18.0.1 80
0 10.1.0.1 2 198.18.0.2 80
1 10.1.0.1 1 198.18.0.1 80
1 10.1.0.1 1 198.18.0.2 80
1 10.1.0.1 1 198.18.0.3 80
1 10.9.9.9 80 192.0.2.9 1
") -> PaintSwitch => hosts, pairs -> CheckIPHeader -> CheckTCPHeader
  -> ToIPSummaryDump(-, HEADER false, FIELDS src sport dst dport);
DriverManager(pause, print hosts.patterns, print pairs.patterns, print pairs.mapping_failures);
