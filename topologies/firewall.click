// A stateless firewall, as a bump in the wire with the inside on eth0. The first rule that matches a packet decides.
require(library bump.click);
define($INSIDE 192.168.1.0/24, $SERVICE 80);

out :: Way(eth0, eth1) -> egress :: IPFilter(
  1 not src net $INSIDE,
  1 dst tcp port 25,
  1 dst udp port 69,
  allow all) -> out;

in :: Way(eth1, eth0) -> ingress :: IPFilter(
  1 src net $INSIDE or src net 127.0.0.0/8,
  allow dst port $SERVICE,
  allow tcp opt ack,
  allow src udp port 53 and dst udp port > 1023,
  allow icmp type echo-reply or icmp type unreachable or icmp type timeexceeded,
  1 all) -> in;

egress[1], ingress[1] -> denied :: Discard;
