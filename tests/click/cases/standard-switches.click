// Where the switches send packets, shown by the paint of the path that each took.
log :: ToIPSummaryDump(-, HEADER false, FIELDS paint ip_id);
elementclass Path { $paint | input -> Paint($paint) -> output }
src :: InfiniteSource(LIMIT 5) -> IPEncap(253, 10.0.0.1, 10.0.0.2) -> PushNull -> t :: Tee;
t[0] -> HashSwitch(4, 2) => Path(10), Path(11), Path(12) -> log;
t[1] -> StrideSwitch(1, 2) => Path(20), Path(21) -> log;
t[2] -> StaticSwitch(1) => Path(30), Path(31) -> log;
t[3] -> RoundRobinSwitch => [0,1]in :: InputSwitch(1) -> Path(40) -> log;
t[4] -> side :: Bypass -> gate :: Suppressor -> log; side[1] -> Path(50) -> [1]side;
t[5] -> hub :: Hub => Path(60), Path(61), Path(62) -> log; Idle -> [1]hub; Idle -> [2]hub;
t[6] -> Tee => Queue, Queue => pick :: SimplePullSwitch(-1) -> StaticPullSwitch(0) -> PullNull -> Path(70)
  -> Unqueue(ACTIVE false) -> log;
DriverManager(wait 1, write in.switch 0, write side.active true, write src.limit 7, wait 1,
  write gate.active0 false, write src.limit 8, wait 1, write pick.switch 5, print "$(in.config) $(pick.switch)");
