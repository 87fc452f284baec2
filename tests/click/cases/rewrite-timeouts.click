// A full TCPRewriter refuses flows while guarantees run, then pushes out a closed one, and reaps the rest in time.
nat :: TCPRewriter(pattern 192.0.2.1 1-99# - - 0 0, MAPPING_CAPACITY 2, TCP_GUARANTEE 2, TCP_DONE_TIMEOUT 8,
  TCP_NODATA_TIMEOUT 20, REAP_INTERVAL 10);
FromIPSummaryDump(STOP true, TIMING true, PROTO 6, DATA "!data timestamp src sport dst dport tcp_flags
1.0 10.1.0.1 1 198.18.0.1 80 S
1.5 10.1.0.2 1 198.18.0.1 80 R
2.0 10.1.0.3 1 198.18.0.1 80 S
5.0 10.1.0.3 1 198.18.0.1 80 S
5.5 10.1.0.1 1 198.18.0.1 80 A
") -> nat -> ToIPSummaryDump(-, HEADER false, FIELDS timestamp src sport);
DriverManager(pause, print nat.mapping_failures, wait 25, print nat.size, wait 1, print nat.size);
