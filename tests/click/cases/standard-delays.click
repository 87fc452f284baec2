// When packets leave the elements that hold them for a time.
elementclass Burst { InfiniteSource(LENGTH 250, LIMIT 4) -> Queue -> output }
Burst -> d :: DelayUnqueue(0.22) -> a :: Counter -> Discard;
TimedSource(0.07, LIMIT 4) -> Queue -> DelayShaper(0.2) -> b :: Counter -> Discard;
Burst -> l :: LinkUnqueue(130ms, 20kbps) -> c :: Counter -> Discard;
Burst -> TimedUnqueue(0.16) -> e :: Counter -> Discard;
Burst -> SetTimestamp(0.5) -> DelayUnqueue(0.31) -> f :: Counter -> Discard;
DriverManager(set n 0, wait 0.025, label again,
  print "$(a.count) $(b.count) $(c.count) $(l.size) $(e.count) $(f.count)", wait 0.1, set n $(add $n 1), goto again $(lt $n 7),
  print "$(d.delay) $(l.latency) $(l.bandwidth)");
