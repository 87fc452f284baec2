// Counts by subnet and by length, frozen by either limit.
FromIPSummaryDump(STOP true, DATA "!data ip_src ip_len count
10.1.0.1 100 1
10.2.0.1 40 3
10.1.9.9 100 1
192.168.0.1 60 1
10.2.0.7 576 2
")
  -> AggregateIP(ip src/16, UNSHIFT_IP_ADDR true) -> nets :: AggregateCounter(AGGREGATE_FREEZE 2)
  -> AggregateLength -> lengths :: AggregateCounter(COUNT_FREEZE 5) -> Discard;
nets[1] -> ToIPSummaryDump(-, HEADER false, FIELDS ip_src aggregate);
DriverManager(print nets.aggregate_call, pause, write nets.write_ip_file -, write lengths.write_pdf_file -,
  print nets.freeze, write nets.clear, print nets.nagg);
