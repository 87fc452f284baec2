// One direction of a bump in the wire. The output gives the IPv4 frames that arrive on $from, checked and marked, and
// the input sends frames on $to. ARP passes by itself, and everything else is dropped.
elementclass Way { $from, $to |
  FromDevice($from) -> type :: Classifier(12/0800, 12/0806, -);
  type[0] -> CheckIPHeader(14) -> output;
  input, type[1] -> ToDevice($to);
  type[2] -> not_ip :: Discard;
}
