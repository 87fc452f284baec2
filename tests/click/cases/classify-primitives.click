// IPClassifier's primitives, shorthands and continued values, with fragments among the packets.
FromIPSummaryDump(STOP true, DATA "!data ip_id ip_src ip_dst ip_proto ip_ttl ip_tos ip_fragoff sport dport tcp_flags
1 10.0.0.1 10.0.1.1 T 64 0 0 1025 80 S
2 10.0.1.1 10.0.0.1 T 64 2 0 80 1025 SA
3 10.0.0.2 8.8.8.8 U 1 184 0 5353 53 -
4 10.0.0.2 8.8.8.8 U 9 3 0+ 53 53 -
5 10.0.0.2 8.8.8.8 U 9 0 16 - - -
6 172.16.0.9 10.0.0.1 T 200 0 0 22 40000 FA
7 172.16.0.9 10.0.0.1 47 200 0 0 - - -
") -> t :: Tee;
show :: ToIPSummaryDump(-, HEADER false, FIELDS ip_id paint);
t[0] -> IPClassifier(syn and not ack, fin ack, dst port != 53, not dst port 53, -)
  => Paint(0), Paint(1), Paint(2), Paint(3), Paint(4) -> show;
t[1] -> IPClassifier(ip dscp 46, ip ce, ect, ip frag, ttl > 127 ? tcp : src net 10.0.0.0 mask 255.0.1.0)
  => Paint(10), Paint(11), Paint(12), Paint(13), Paint(14) -> show;
t[2] -> IPClassifier(src 172.16.0.9 or www, src and dst port < 1024, dst port 80 or 53, ip[6:2] & 0x1fff != 0)
  => Paint(20), Paint(21), Paint(22), Paint(23) -> show;
