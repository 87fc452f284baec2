// Seeded sampling makes Click's choices, and certain outcomes are certain.
RandomSeed(11);
log :: ToIPSummaryDump(-, HEADER false, FIELDS ip_id payload);
InfiniteSource(ab, LIMIT 20) -> UDPIPEncap(1.0.0.1, 1, 2.0.0.2, 2) -> s :: RandomSample(DROP 0.7) -> log;
late :: InfiniteSource(ab, LIMIT 2, ACTIVE false) -> RandomSwitch -> e :: RandomBitErrors(1)
  -> UDPIPEncap(1.0.0.1, 1, 2.0.0.2, 2) -> log;
DriverManager(wait 1, print "$(s.drops) $(s.config)", write late.active true, wait 1,
  write e.error_kind clear, write late.reset, wait 1, print e.config);
