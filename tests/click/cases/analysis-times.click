// Merging by time, with ties; then a window that a handler extends, and differences.
a :: FromIPSummaryDump(DATA "!data timestamp paint\n1 0\n3 0\n3 0\n7 0\n12 0");
b :: FromIPSummaryDump(DATA "!data timestamp paint\n1 1\n2.5 1\n3 1\n6 1");
c :: FromIPSummaryDump(DATA "!data timestamp paint\n3 2\n2 2\n9 2");
a, b, c => merge :: TimeSortedSched(STOP true, BUFFER 2) -> Unqueue
  -> window :: TimeFilter(START_AFTER 1, INTERVAL 2, END_CALL more.run $t)
  -> AdjustTimestamp(100.25) -> ToIPSummaryDump(-, HEADER false, FIELDS timestamp paint)
  -> delta :: SetTimestampDelta -> ToIPSummaryDump(-, HEADER false, FIELDS timestamp);
window[1] -> ToIPSummaryDump(-, HEADER false, FIELDS ts_sec direction);
more :: Script(TYPE PASSIVE, print "end at $1", goto end $(gt $1 8), write window.extend_interval 4);
DriverManager(pause, print merge.well_ordered, print window.start, print window.end, print delta.first);
