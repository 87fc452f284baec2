// An IPFilter that is long enough to be indexed: names, prefixes, port ranges and overlapping rules.
AddressInfo(office 192.168.8.0/22, mail 192.168.9.25);
PortInfo(admin 8443/tcp);
FromIPSummaryDump(STOP true, DATA "!data ip_id ip_src ip_dst ip_proto sport dport tcp_flags
1 192.168.10.4 192.168.9.25 T 2000 25 S
2 5.5.5.5 192.168.9.25 T 2000 25 S
3 5.5.5.5 192.168.9.25 T 1023 25 S
4 5.5.5.5 192.168.11.255 T 443 50000 A
5 5.5.5.5 192.168.12.0 T 443 50000 A
6 5.5.5.5 192.168.8.1 U 9 5999 -
7 5.5.5.5 192.168.8.1 U 9 6000 -
8 5.5.5.5 192.168.8.1 U 9 6300 -
9 5.5.5.5 192.168.8.1 U 9 6301 -
10 100.64.3.3 192.168.8.1 T 3000 8443 S
11 100.128.3.3 192.168.8.1 T 3000 8443 S
12 5.5.5.5 192.168.8.1 I - - -
") -> f :: IPFilter(deny src office,
  allow dst mail && tcp src port > 1023 && dst port smtp,
  allow dst office && tcp && dst port >= 32768 && ack,
  1 udp && dst port >= 6000 && dst port <= 6300,
  1 src net 100.64.0.0/10 && tcp dst port admin,
  drop udp dst port 5999 or 6300,
  2 not tcp)
  => Paint(0), Paint(1), Paint(2) -> ToIPSummaryDump(-, HEADER false, FIELDS ip_id paint);
