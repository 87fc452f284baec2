// The handlers of the IPv6 route table and header makers, and how addresses are named and printed.
AddressInfo(lan 2001:db8:5::1/64);
Idle -> udp :: UDPIP6Encap(lan, 5, ::ffff:1.2.3.4, domain) -> ip :: IP6Encap(4, ::1, DST_ANNO)
  -> rt :: LookupIP6Route(lan:ip6net 0, lan 1, ::/0 FE80:0:0:1:0:0:0:1 1, 1:2::3/ffff:ffff:: ::0 0)[0, 1] -> Discard;
DriverManager(print rt.table, write rt.remove 2001:db8:5::1/128, write rt.add 7::/16 ::9 1, write rt.add ::/0 0, print rt.table,
  print udp.src, print udp.dst, print udp.dport, write udp.sport 7, print udp.sport,
  print ip.src, print ip.dst, write ip.dst A::B, print ip.dst);
