// IPClassifier's numbered pattern handlers, and a program that is the same as Click's.
src :: InfiniteSource(LIMIT 1, ACTIVE false) -> UDPIPEncap(1.0.0.1, 7, 1.0.0.2, 53)
  -> c :: IPClassifier(tcp, icmp, -) => a :: Counter, b :: Counter, rest :: Counter -> Discard;
DriverManager(write src.active true, wait 1ms, print $(a.count) $(b.count) $(rest.count),
  write c.pattern1 udp, write src.reset, wait 1ms, print $(a.count) $(b.count) $(rest.count),
  print c.pattern1, print c.config, print c.program);
