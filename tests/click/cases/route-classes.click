// Every route table picks the longest prefix and sets the gateway.
FromIPSummaryDump(STOP true, DATA "!data ip_dst
11.0.0.1
10.1.127.255
10.1.128.0
10.1.200.64
10.1.200.77
") -> GetIPAddress(16) -> t :: Tee;
show :: IPEncap(4, 1.1.1.1, DST_ANNO) -> ToIPSummaryDump(-, HEADER false, FIELDS ip_dst paint);
t[0] -> DirectIPLookup(0/0 9.9.9.9 0, 10/8 1, 10.1.128/17 7.7.7.7 0, 10.1.200.64/26 1, 10.1.200.77/32 6.6.6.6 1)
  => Paint(0), Paint(1) -> show;
t[1] -> RangeIPLookup(0/0 9.9.9.9 0, 10/8 1, 10.1.128/17 7.7.7.7 0, 10.1.200.64/26 1, 10.1.200.77/32 6.6.6.6 1)
  => Paint(10), Paint(11) -> show;
t[2] -> RadixIPLookup(0/0 9.9.9.9 0, 10/8 1, 10.1.128/17 7.7.7.7 0, 10.1.200.64/26 1, 10.1.200.77/32 6.6.6.6 1)
  => Paint(20), Paint(21) -> show;
t[3] -> LinearIPLookup(0/0 9.9.9.9 0, 10/8 1, 10.1.128/17 7.7.7.7 0, 10.1.200.64/26 1, 10.1.200.77/32 6.6.6.6 1)
  => Paint(30), Paint(31) -> show;
t[4] -> SortedIPLookup(0/0 9.9.9.9 0, 10/8 1, 10.1.128/17 7.7.7.7 0, 10.1.200.64/26 1, 10.1.200.77/32 6.6.6.6 1)
  => Paint(40), Paint(41) -> show;
t[5] -> StaticIPLookup(0/0 9.9.9.9 0, 10/8 1, 10.1.128/17 7.7.7.7 0, 10.1.200.64/26 1, 10.1.200.77/32 6.6.6.6 1)
  => Paint(50), Paint(51) -> show;
