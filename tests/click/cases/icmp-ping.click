// Pings are numbered and timed, and the encapsulating classes number only some types of message.
elementclass Bytes { input -> IPEncap(253, 1.0.0.1, 1.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload) }
elementclass Show { input -> t :: Tee -> Bytes; t[1] -> output }
PortInfo(probe 33434/udp);
ping :: ICMPPingSource(10.0.0.1, 10.0.0.2, INTERVAL 0.25, LIMIT 3, IDENTIFIER 258, DATA hello, VERBOSE false) -> Show
  -> ICMPPingResponder -> CheckICMPHeader -> turn :: RoundRobinSwitch -> Queue -> DelayUnqueue(0.0100005) -> ping;
turn[1] -> Discard;
InfiniteSource(DATA odd, LIMIT 2) -> Tee
  => ICMPPingEncap(10.0.0.3, 10.0.0.4, IDENTIFIER 258), ICMPIPEncap(10.0.0.3, 10.0.0.4, timestamp),
     ICMPIPEncap(10.0.0.3, 10.0.0.4, unreachable, port), UDPIPEncap(10.0.0.3, syslog, 10.0.0.4, probe, true) -> Bytes;
DriverManager(wait 2, print ping.count, print ping.summary, print ping.rtt_max);
