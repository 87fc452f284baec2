// A layer-4 load balancer, for a node of `kind: router` with the servers on eth1. Each new flow to the virtual address
// goes to the next server, and stays there. Servers see their clients' own addresses.
require(library gateway.click);
define($VIP 198.51.100.80, $SERVER1 172.16.0.11, $SERVER2 172.16.0.12, $SERVER3 172.16.0.13);

gateway :: Gateway;
gateway[2] -> not_served :: Discard;

servers :: RoundRobinIPMapper(- - $SERVER1 - 0 0, - - $SERVER2 - 0 0, - - $SERVER3 - 0 0);
// Input 1 is from the servers. What answers a client gets the virtual address back, and the rest passes.
flows :: IPRewriter(servers, pass 0, MAPPING_CAPACITY 1000000) -> gateway;

gateway[0] -> IPClassifier(dst $VIP, -) => virtual :: IPReassembler, gateway;
virtual -> kind :: IPClassifier(tcp or udp, icmp type echo, icmp) -> flows;
kind[1] -> ICMPPingResponder -> gateway;
kind[2] -> ICMPRewriter(flows) -> gateway;

gateway[1] -> IPReassembler -> IPClassifier(tcp or udp, -) => [1]flows, errors :: ICMPRewriter(flows);
errors[0, 1] -> gateway;
