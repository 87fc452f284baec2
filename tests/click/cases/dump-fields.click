// Every plain field of a summary dump, read and written, for each protocol.
FromIPSummaryDump(STOP true, CHECKSUM true, DATA "!IPSummaryDump 1.3
!data timestamp src sport dst dport proto ip_tos ip_id ip_fragoff tcp_seq tcp_ack tcp_flags tcp_window payload
1.5 10.0.0.1 1000 10.0.0.2 80 T 185 7 0! 4000000000 12 SAE 512 \"GET /\\r\\n\"
2.000000007 10.0.0.3 53 10.0.0.4 53 U - 8 0+ - - - - query
3 10.0.0.3 - 10.0.0.4 - U - 8 16 - - - - rest
!proto I
!data icmp_type icmp_code icmp_flowid icmp_seq icmp_nextmtu direction aggregate count
echo 0 3 4 - < 99 5
unreachable needfrag - - 576 7
!data eth_src eth_dst proto ip_len
02:00:00:00:00:0a ff-ff-ff-ff-ff-ff 253 33
")
  -> ToIPSummaryDump(-, BANNER "a test", FIELDS timestamp ts_sec ts_usec count direction paint aggregate eth_src eth_type wire_len)
  -> ToIPSummaryDump(-, FIELDS src dst proto len ip_hl ip_id ip_tos ip_dscp ip_ecn ip_ttl ip_sum ip_frag ip_fragoff ip_capture_len)
  -> ToIPSummaryDump(-, FIELDS sport dport udp_len "tcp seq" tcp_ack tcp_off tcp_flags tcp_window tcp_urp)
  -> ToIPSummaryDump(-, FIELDS icmp_type icmp_type_name icmp_code_name icmp_flowid icmp_seq icmp_nextmtu)
  -> ToIPSummaryDump(-, FIELDS payload payload_len payload_md5 payload_md5_hex);
