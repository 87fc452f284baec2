// Two queriers share a table: one asks, both use the answer, and an entry is polled for and then expires.
log :: ToIPSummaryDump(-, HEADER false, FIELDS eth_src eth_dst ip_id);
table :: ARPTable(TIMEOUT 2, ENTRY_PACKET_CAPACITY 2);
FromIPSummaryDump(TIMING true, STOP true, DATA "!data timestamp ip_dst ip_id link
0.00 10.0.0.5 1 0
0.01 10.0.0.5 2 1
0.02 10.0.0.5 3 0
0.50 10.0.0.5 4 1
0.60 10.0.0.255 5 0
0.70 239.129.2.3 6 1
1.50 10.0.0.5 7 0
1.55 10.0.0.9 8 1
4.50 10.0.0.5 9 1
") -> PaintSwitch => a :: ARPQuerier(10.0.0.1/24, 2:0:0:0:0:1, TABLE table, POLL_TIMEOUT 1),
                     b :: ARPQuerier(TABLE table, 10.0.0.2, 2:0:0:0:0:2) -> log;
a[1], b[1] -> SetTimestamp -> CheckARPHeader(14) -> ARPPrint(ACTIVE false) -> Queue -> DelayUnqueue(0.2)
  -> ARPResponder(10.0.0.5 2:0:0:0:0:5) -> [1]a;
Idle -> [1]b;
DriverManager(pause, wait 0.3, print a.stats, print b.stats, print a.responses, print table.count, print table.length,
  wait 10, print table.count, print table.drops);
