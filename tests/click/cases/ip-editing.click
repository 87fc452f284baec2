// Addresses and the type of service change, and every checksum follows.
elementclass Show { input -> CheckIPHeader
  -> ToIPSummaryDump(-, HEADER false, FIELDS ip_src ip_dst sport dport ip_tos ip_sum) -> t :: Tee; t[1] -> output;
  t -> StripIPHeader -> IPEncap(253, 1.0.0.1, 1.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload) }
FromIPSummaryDump(STOP true, DATA "!data ip_src sport ip_dst dport ip_proto ip_ecn payload
10.0.0.1 1000 10.0.0.2 80 T ect1 request
10.0.0.3 2000 10.0.0.4 53 U ect2 query
10.0.0.5 3000 10.0.0.6 53 U no refused
") -> CheckIPHeader2 -> SetIPChecksum -> kind :: IPClassifier(tcp, udp);
edit :: Show -> StoreIPAddress(192.0.2.1, src) -> SetIPAddress(192.0.2.2) -> StoreIPAddress(dst) -> SetIPDSCP(46)
  -> MarkIPCE -> Show -> SetIPECN(no) -> IPMirror -> StripIPHeader -> UnstripIPHeader -> Show
  -> again :: IPClassifier(tcp, udp) => CheckTCPHeader, CheckUDPHeader -> good :: Counter -> Discard;
kind => SetTCPChecksum, SetUDPChecksum -> edit;
DriverManager(pause, print good.count);
