// FTPPortMapper lengthens a PORT command, and the numbers of both directions follow.
nat :: IPRewriter(pattern 203.100.113.200 40000-49999# - - 0 0);
FromIPSummaryDump(STOP true, CHECKSUM true, PROTO 6, DATA "!data src sport dst dport tcp_seq tcp_ack payload tcp_opt
10.1.0.1 600 198.18.0.1 21 1000 5 \"SYST\\r\\n\" .
10.1.0.1 600 198.18.0.1 21 1006 5 \"port 10,1,0,1,2,89\\r\\n\" .
10.1.0.1 600 198.18.0.1 21 1026 5 \"LIST\\r\\n\" .
198.18.0.1 21 203.100.113.200 40000 5 1006 \"\" sack1035-1041
198.18.0.1 20 203.100.113.200 40001 77 0 \"listing\" .
") -> FTPPortMapper(nat, nat, 0) -> nat -> CheckIPHeader -> CheckTCPHeader
  -> ToIPSummaryDump(-, HEADER false, FIELDS src sport dst dport tcp_seq tcp_ack payload tcp_opt);
