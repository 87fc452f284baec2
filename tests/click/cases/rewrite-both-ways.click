// IPRewriter keeps TCP and UDP apart, translates replies back, and gives them the first packet's paint.
nat :: IPRewriter(pattern 192.0.2.1 4000-4001# - - 0 1, drop, REPLY_ANNO PAINT);
FromIPSummaryDump(STOP true, CHECKSUM true, DATA "!data paint proto src sport dst dport
7 T 10.1.0.5 600 198.18.0.1 80
8 U 10.1.0.5 600 198.18.0.1 80
9 T 10.1.0.6 600 198.18.0.1 80
9 T 10.1.0.7 600 198.18.0.1 80
0 T 198.18.0.1 80 192.0.2.1 4000
0 U 198.18.0.1 80 192.0.2.1 4000
0 U 198.18.0.1 80 192.0.2.1 4001
") -> IPClassifier(src net 10.0.0.0/8, -) => [0, 1]nat;
nat[0, 1] -> CheckIPHeader -> ToIPSummaryDump(-, HEADER false, FIELDS paint proto src sport dst dport ip_sum);
DriverManager(pause, print nat.patterns, print nat.mapping_failures, print nat.table_size,
  print nat.tcp_lookup 10.1.0.6 600 198.18.0.1 80);
