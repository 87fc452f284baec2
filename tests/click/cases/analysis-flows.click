// Flow numbers through closes, timeouts and fragments, and the bytes of each flow.
FromIPSummaryDump(STOP true, DATA "!data timestamp ip_id src sport dst dport proto tcp_flags ip_fragoff
1 1 10.0.0.1 1000 10.0.0.2 80 T S
2 2 10.0.0.2 80 10.0.0.1 1000 T SA
3 3 10.0.0.1 1000 10.0.0.2 80 T R
4 4 10.0.0.1 1000 10.0.0.2 80 T S
5 5 10.0.0.3 53 10.0.0.1 53 U
6 6 10.0.0.3 - 10.0.0.1 - I
20 7 10.0.0.1 53 10.0.0.3 53 U
21 8 10.0.0.1 - 10.0.0.3 - U - 8
21 9 10.0.0.2 80 10.0.0.1 1000 T A
22 8 10.0.0.1 53 10.0.0.3 53 U - 0+
")
  -> flows :: AggregateIPFlows(UDP_TIMEOUT 10)
  -> bytes :: AggregateCounter(BYTES true, BANNER "# bytes by flow")
  -> ToIPSummaryDump(-, HEADER false, FIELDS ip_id aggregate direction);
flows[1] -> ToIPSummaryDump(-, HEADER false, FIELDS ip_id ip_proto);
DriverManager(pause, print "clearing", write flows.clear, write bytes.write_text_file -, print bytes.nagg, print bytes.count);
