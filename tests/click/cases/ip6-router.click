// An IPv6 router forwards by the longest prefix, and answers a packet whose hop limit has run out.
InfiniteSource(DATA hello, LIMIT 4, STOP true) -> rr :: RoundRobinSwitch;
check :: CheckIP6Header(2001:db8::bad);
rr[0] -> UDPIP6Encap(2001:db8::1, 7, 2001:db8:1::2, 9) -> check;
rr[1] -> IP6Encap(253, 2001:db8::1, 2001:db8:1:0:8000::2, CLASS 46) -> check;
rr[2] -> IP6Encap(253, 2001:db8::1, 2001:db8:1::2, HLIM 1) -> check;
rr[3] -> IP6Encap(253, 2001:db8::bad, 2001:db8:1::2) -> check;
check -> dec :: DecIP6HLIM -> GetIP6Address(24)
  -> rt :: LookupIP6Route(2001:db8::/64 0, 2001:db8:1::/48 fe80::1 0, 2001:db8:1:0:8000::/65 fe80::2 0)
  -> IP6Encap(41, ::1, DST_ANNO) -> IPEncap(253, 10.0.0.1, 10.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload);
dec[1] -> ICMP6Error(2001:db8::ff, 3, 0) -> rt;
DriverManager(pause, print check.drops, print dec.drops);
