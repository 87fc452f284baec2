// How many packets each kind of source has made at given times, as handlers change it.
i :: InfiniteSource(DATA abc, LIMIT 4, BURST 3, END_CALL t.active true) -> bytes :: Counter -> Discard;
r :: RatedSource(LENGTH 10, RATE 10, LIMIT 25, STOP true) -> Discard;
t :: TimedSource(0.3, xy, ACTIVE false) -> mean :: AverageCounter -> Discard;
n :: RandomSource(40, 3) -> noise :: Counter -> Discard;
u :: FastUDPSource(20, 15, 64, 2:0:0:0:0:1, 10.0.0.1, 7, 2:0:0:0:0:2, 10.0.0.2, 9, INTERVAL 6)
  -> Strip(14) -> CheckIPHeader -> CheckUDPHeader -> PullTee => TimedSink(0.03), ports :: Null;
ports -> ToIPSummaryDump(-, HEADER false, FIELDS sport dport ip_len ip_ttl);
DriverManager(wait 1, print "$(i.count) $(r.count) $(t.count) $(noise.byte_count) $(u.count) $(u.rate)",
  write i.length 7, write i.limit 6, write r.rate 4,
  wait 1, print "$(bytes.byte_count) $(r.count) $(t.count) $(mean.rate) $(mean.byte_rate)",
  pause, print "$(r.count) $(t.count) $(t.interval) $(i.data) $(i.datasize) $(i.burstsize)");
