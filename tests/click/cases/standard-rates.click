// Counts behind token buckets and shapers, at times where Click's rounding shows.
elementclass Backlog { InfiniteSource(LENGTH 100) -> Queue(5) -> output }
Backlog -> u :: RatedUnqueue(10) -> a :: Counter -> Discard;
Backlog -> BandwidthRatedUnqueue(24kbps, BURST_BYTES 350) -> b :: Counter -> Discard;
Backlog -> s :: Shaper(7) -> c :: Counter -> TimedSink(0.01);
Backlog -> BandwidthShaper(450) -> d :: Counter -> TimedSink(0.07);
TimedSource(0.013) -> RatedSplitter(20, BURST_SIZE 4) => (input -> e :: Counter -> Discard), Discard;
TimedSource(0.013) -> BandwidthRatedSplitter(1000) -> f :: Counter -> Discard;
show :: Script(TYPE PASSIVE, print "$(a.count) $(b.count) $(c.count) $(d.count) $(e.count) $(f.count) $(b.rate)");
DriverManager(wait 1, write show.run, wait 4.005, write show.run, write u.rate 250, write s.rate 30,
  wait 2.5, write show.run, print "$(u.config) $(s.config)");
