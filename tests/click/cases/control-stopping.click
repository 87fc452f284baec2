// Each request to stop steps the driver script, and ends a wait early.
InfiniteSource(LIMIT 2, STOP true) -> c :: Counter -> Discard;
InfiniteSource(LIMIT 6, END_CALL stop) -> c;
Script(wait 1, print "asking", write stop 2, print "asked", wait 1, stop);
Script(wait 0.5, print "meanwhile");
Script(wait 3, print "too late");
DriverManager(print c.count, wait_stop, print c.count, wait 100, print c.count, pause 2, print "twice",
  wait_time 100, print $(idiv $(now) 1), stop, print "never");
