// Each class of queue overflows in its own way, and only some make a source wait.
elementclass Fill { InfiniteSource(LIMIT 6) -> IPEncap(253, 10.0.0.1, 10.0.0.2) -> output }
Fill -> a :: Queue(3); Fill -> b :: FullNoteQueue(3); Fill -> c :: ThreadSafeQueue(3);
Fill -> d :: SimpleQueue(3); Fill -> e :: NotifierQueue(3); Fill -> f :: FrontDropQueue(3);
Fill -> RoundRobinSwitch => [0,1]g :: MixedQueue(4);
a, b, c, d, e, f, g => SimplePrioSched -> TimedUnqueue(0.1) -> ToIPSummaryDump(-, HEADER false, FIELDS ip_id);
DriverManager(wait 0.05, print "$(a.drops) $(b.drops) $(c.drops) $(d.drops) $(e.drops) $(f.drops) $(g.drops)",
  write d.capacity 2, write e.config 1, print "$(d.config) $(d.length) $(e.capacity) $(e.highwater_length)", wait 4);
