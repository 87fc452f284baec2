// Lines that stand for several packets, split by the reader and by the writer.
elementclass Lines { $split |
  FromIPSummaryDump(MULTIPACKET $split, FIELDS first_timestamp timestamp count ip_len, DATA "!IPSummaryDump 1.3
4 10 3 200
- 11 2 90
12 13 1 50") -> output }
Lines(true) -> ToIPSummaryDump(-, HEADER false, FIELDS timestamp ip_len count);
Lines(false) -> Queue -> drain :: Unqueue(ACTIVE false) -> ToIPSummaryDump(-, HEADER false, MULTIPACKET true, FIELDS timestamp ip_len);
DriverManager(wait 1s, write drain.active true, wait 1s);
