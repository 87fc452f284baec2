// The plain parts of a router with two interfaces, for a node of `kind: router`.

// The input takes routed packets. Output 0 gives those that arrive, and output 1 ICMP errors.
elementclass Port { $dev |
  FromDevice($dev) -> HostEtherFilter($dev:eth) -> type :: Classifier(12/0800, 12/0806 20/0001, 12/0806 20/0002, -);
  type[0] -> DropBroadcasts -> Strip(14) -> CheckIPHeader -> output;
  input -> FixIPSrc($dev:ip) -> fragment :: IPFragmenter(1500)
    -> arp :: ARPQuerier($dev:ip, $dev:eth) -> wire :: ToDevice($dev);
  type[1] -> ARPResponder($dev:ip $dev:eth) -> wire;
  type[2] -> [1]arp;
  type[3] -> not_ip :: Discard;
  fragment[1] -> ICMPError($dev:ip, unreachable, needfrag, PMTU 1500) -> [1]output;
}

// Outputs 0 and 1 give the packets in transit from eth0 and eth1, whose time to live has been counted down. Output 2
// gives those for the node itself, other than pings. The input takes packets to route.
elementclass Gateway {
  input -> GetIPAddress(16) -> routes :: RadixIPLookup($ROUTES);
  send :: GetIPAddress(16) -> routes;
  routes[0] -> eth0 :: Port(eth0) -> to0 :: IPClassifier(dst eth0:ip or dst eth1:ip, -);
  routes[1] -> eth1 :: Port(eth1) -> to1 :: IPClassifier(dst eth0:ip or dst eth1:ip, -);
  eth0[1], eth1[1] -> send;
  to0[1] -> ttl0 :: DecIPTTL -> [0]output;
  to1[1] -> ttl1 :: DecIPTTL -> [1]output;
  ttl0[1], ttl1[1] -> ICMPError(eth0:ip, timeexceeded) -> send;
  to0[0], to1[0], routes[2] -> IPReassembler -> ping :: ICMPPingResponder -> send;
  ping[1] -> [2]output;
}
