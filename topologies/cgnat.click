// A carrier-grade NAT, for a node of `kind: router` with the subscribers on eth0. All flows of a subscriber get the
// same public address, as RFC 6888 asks. A mapping is for one remote address and port.
require(library gateway.click);
define($PUBLIC1 203.0.113.0, $PUBLIC2 203.0.113.1);

gateway :: Gateway;
gateway[2] -> not_served :: Discard;

pool :: SourceIPHashMapper(129 1, $PUBLIC1 1024-65535 - - 0 1 1, $PUBLIC2 1024-65535 - - 0 1 2);
// Input 0 is from the subscribers, and input 1 to the public addresses. Output 0 is outwards.
flows :: IPRewriter(pool, drop, UDP_TIMEOUT 120, TCP_TIMEOUT 7440, MAPPING_CAPACITY 1000000);
pings :: ICMPPingRewriter(pool, drop, TIMEOUT 60, MAPPING_CAPACITY flows);
errors :: ICMPRewriter(flows pings) -> gateway;

gateway[0] -> IPReassembler -> IPClassifier(tcp or udp, icmp type echo, icmp) => flows, pings, errors;
inbound :: IPReassembler -> IPClassifier(tcp or udp, icmp type echo-reply, icmp) => [1]flows, [1]pings, errors;

gateway[1] -> IPClassifier(dst $PUBLIC1 or dst $PUBLIC2, -) => inbound, not_served;
flows[0, 1], pings[0, 1] -> gateway;
