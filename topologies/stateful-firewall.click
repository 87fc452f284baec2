// A stateful firewall, as a bump in the wire with the inside on eth0. From outside it admits what answers a flow that
// began inside, ICMP errors about such a flow, and new flows that $OPEN matches. Rewriters that change nothing keep
// the state. Fragments after the first have no ports, and are dropped.
require(library bump.click);
define($OPEN dst port 80);

out :: Way(eth0, eth1);
in :: Way(eth1, eth0);
denied :: Discard;

// Inputs: from inside, from outside, and admitted from outside. Outputs: outwards, inwards, and unknown.
flows :: IPRewriter(keep 0 1, pass 2, keep 1 0, MAPPING_CAPACITY 100000);
pings :: ICMPPingRewriter(keep 0 1, pass 2, keep 1 0, MAPPING_CAPACITY flows);
flows[0], pings[0] -> out;
flows[1], pings[1] -> in;

out -> outbound :: IPClassifier(tcp or udp, icmp type echo or icmp type echo-reply, -) => flows, pings, out;
in -> inbound :: IPClassifier(tcp or udp, icmp type echo or icmp type echo-reply, -)
  => [1]flows, [1]pings, related :: ICMPRewriter(flows pings);
related => in, denied;

flows[2] -> IPClassifier(($OPEN) and (udp or (tcp opt syn and not tcp opt ack)), -) => [2]flows, denied;
pings[2] -> IPClassifier(($OPEN) and icmp type echo, -) => [2]pings, denied;
