// Each type of ICMPv6 error, for a mirrored packet.
InfiniteSource(DATA odd, LIMIT 1, STOP true) -> UDPIP6Encap(2001:db8::1, 7, 2001:db8::2, 9) -> MarkIP6Header -> IP6Mirror
  -> IP6Print -> SetIP6Address(fe80::7) -> Tee
  => ICMP6Error(9::9, 1, 4), ICMP6Error(9::9, 2, 0), ICMP6Error(9::9, 3, 1), ICMP6Error(9::9, 4, 1), ICMP6Error(9::9, 137, 0)
  -> IPEncap(253, 10.0.0.1, 10.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload);
