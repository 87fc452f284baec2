// A flow monitor, as a bump in the wire. It counts copies, so it can never harm the traffic.
// `clicknet write NODE bytes.write_text_file -` puts each flow's bytes in the node's log.
require(library bump.click);

tap0, tap1 :: Tee;
out :: Way(eth0, eth1) -> tap0 -> out;
in :: Way(eth1, eth0) -> tap1 -> in;

tap0[1], tap1[1] -> kind :: IPClassifier(tcp, udp, -) => tcp :: Counter, udp :: Counter, other :: Counter;
tcp, udp -> AggregateIPFlows(FRAGMENTS false) -> packets :: AggregateCounter
  -> bytes :: AggregateCounter(BYTES true, IP_BYTES true) -> counted :: Discard;
other -> counted;
