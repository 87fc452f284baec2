// A solicitor finds one neighbour through an advertiser, and waits in vain for another.
out :: IPEncap(253, 10.0.0.1, 10.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload);
InfiniteSource(DATA hi, LIMIT 4, STOP true) -> RoundRobinSwitch
  => IP6Encap(253, 2001:db8::1, 2001:db8::12:3456), IP6Encap(253, 2001:db8::1, 2001:db9::2)
  -> nd :: IP6NDSolicitor(2001:db8::1, 02:00:00:00:00:01) -> out;
nd[1] -> asked :: Tee -> out;
asked[1] -> IP6NDAdvertiser(2001:db8::/64 02:00:00:00:00:02) -> answered :: Tee -> out;
answered[1] -> [1]nd;
DriverManager(pause, print nd.table, print nd.stats);
