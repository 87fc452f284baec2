// Errors about a datagram and a ping find their way back through ICMPRewriter.
ports :: IPRewriter(pattern 192.0.2.1 4000-4999# - - 0 0);
pings :: ICMPPingRewriter(pattern 192.0.2.1 - 50-59# 0 0);
FromIPSummaryDump(STOP true, CHECKSUM true, DATA "!data proto src sport dst dport icmp_type icmp_flowid
U 10.1.0.1 600 198.18.0.1 53 - -
I 10.1.0.2 - 198.18.0.1 - 8 1234
") -> IPClassifier(udp, icmp) => ports, pings
  -> ToIPSummaryDump(-, HEADER false, FIELDS src sport dst icmp_flowid)
  -> ICMPError(198.18.0.9, timeexceeded) -> ICMPRewriter(ports pings) -> CheckIPHeader -> CheckICMPHeader
  -> ToIPSummaryDump(-, HEADER false, FIELDS src dst icmp_type)
  -> Strip(28) -> CheckIPHeader -> ToIPSummaryDump(-, HEADER false, FIELDS src sport dst icmp_flowid);
