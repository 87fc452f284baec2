// What a summary says of packets that are cut short or malformed.
log :: ToIPSummaryDump(-, BAD_PACKETS true, FIELDS ip_dst ip_len sport tcp_flags tcp_opt);
FromIPSummaryDump(STOP true, CHECKSUM true, DATA "!data count dst sport tcp_opt
7 10.0.0.1 9 mss1460", MULTIPACKET true) -> each :: RoundRobinSwitch;
each[0] -> Truncate(42) -> log;
each[1] -> Truncate(30, EXTRA_LENGTH false) -> log;
each[2] -> Truncate(21) -> log;
each[3] -> StoreData(0, \<65>) -> log;
each[4] -> StoreData(32, \<30>) -> log;
each[5] -> StoreData(6, \<0001>) -> log;
each[6] -> StoreData(2, \<000a>) -> log;
