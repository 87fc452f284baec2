// Two switches in a row flood, learn, filter and forget, by the frames' timestamps.
elementclass Port { $number | input -> Paint($number) -> ToIPSummaryDump(-, HEADER false, FIELDS ip_id link) }
FromIPSummaryDump(STOP true, DATA "!data timestamp ip_id link eth_src eth_dst
100 1 0 02-00-00-00-00-0A 02-00-00-00-00-0B
101 2 1 02-00-00-00-00-0B 02-00-00-00-00-0A
102 3 0 02-00-00-00-00-0C 02-00-00-00-00-0A
103 4 2 02-00-00-00-00-0D FF-FF-FF-FF-FF-FF
104 5 0 02-00-00-00-00-0A 02-00-00-00-00-0D
111 6 0 02-00-00-00-00-0A 02-00-00-00-00-0B
") -> in :: PaintSwitch;
west :: ListenEtherSwitch(TIMEOUT 10); east :: EtherSwitch;
in[0] -> [0]west[0] -> Port(0);
in[1] -> [1]west[1] -> Port(1);
west[2] -> [0]east[0] -> [2]west;
west[3] -> Port(9);
in[2] -> [1]east[1] -> Port(2);
