// The order in which schedulers serve queues that fill while they run.
elementclass Flow { $paint, $length, $count |
  InfiniteSource(LENGTH $length, LIMIT $count) -> Paint($paint) -> Queue -> output }
log :: ToIPSummaryDump(-, HEADER false, FIELDS paint);
Flow(1, 60, 5), Flow(2, 60, 5), Flow(3, 60, 5) => s :: StrideSched(1, 3, 2) -> RatedUnqueue(10) -> log;
Flow(4, 700, 3), Flow(5, 200, 8) => DRRSched(300) -> drr :: Unqueue(ACTIVE false) -> log;
Flow(6, 60, 2), Flow(7, 60, 4) => SimpleRoundRobinSched -> turns :: Unqueue(3, ACTIVE false) -> log;
DriverManager(wait 0.45, write s.tickets0 8, print "$(s.config) $(s.tickets1)", wait 2,
  write drr.active true, wait 1, write turns.active true, wait 1);
