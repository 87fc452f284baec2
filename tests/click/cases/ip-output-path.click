// The two combinations record a route, expire a packet, and pass a long one to be split and put together again.
elementclass Log { $port | input -> Paint($port)
  -> ToIPSummaryDump(-, HEADER false, FIELDS link ip_src ip_len ip_ttl ip_fragoff ip_opt icmp_type) -> output }
FromIPSummaryDump(STOP true, CHECKSUM true, PROTO 17, DATA "!data ip_src ip_dst ip_ttl ip_opt payload
10.0.0.1 10.1.0.1 9 rr{10.0.0.9}+1 short
10.0.0.2 10.1.0.1 1 . expired
10.0.0.3 10.1.0.1 9 . a_payload_that_is_too_long_for_the_next_link
10.0.0.255 10.1.0.1 9 . refused
") -> EtherEncap(0x0800, 2:0:0:0:0:1, 2:0:0:0:0:2) -> in :: IPInputCombo(1, INTERFACES 10.0.0.254/24)
  -> out :: IPOutputCombo(2, 10.1.0.254, 60) -> Log(0) -> Discard;
out[1, 2] => Discard, Discard;
out[3] -> ICMPError(10.0.0.254, timeexceeded, SET_FIX_ANNO false) -> FixIPSrc(10.1.0.254) -> Log(3) -> Discard;
out[4] -> IPGWOptions(10.1.0.254) -> DecIPTTL -> IPFragmenter(48) -> Log(4) -> IPReassembler -> GetIPAddress(16)
  -> MarkIPHeader -> IPPrint(ACTIVE false) -> Log(5) -> Discard;
DriverManager(pause, print in.drops);
