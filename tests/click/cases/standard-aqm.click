// RED's average and its forced drops, and the packets that CoDel drops from a standing queue.
InfiniteSource(LIMIT 40) -> red :: RED(4, 9, 0, STABILITY 2, GENTLE false) -> q :: SimpleQueue -> TimedSink(9);
InfiniteSource(LIMIT 45) -> IPEncap(253, 10.0.0.1, 10.0.0.2) -> SetTimestamp(FIRST true) -> Queue
  -> codel :: CoDel(12ms, 60ms) -> TimedUnqueue(0.0093) -> ToIPSummaryDump(-, HEADER false, FIELDS ip_id);
DriverManager(wait 1, print red.stats, write red.max_p 0.3, print red.config, print codel.stats, print codel.queues);
