// A broadband access server, as a bump in the wire with the subscribers on eth0. Each has a queue and a rate of its own
// downstream, and is policed upstream. Addresses that are not a subscriber's get nowhere.
require(library bump.click);
define($BASIC 100.64.0.11, $PREMIUM 100.64.0.12);

// Port 0 is upstream, and port 1 downstream. Write `shaper.rate` or `policer.rate` to change a plan.
elementclass Subscriber { $down, $up |
  input[0] -> upload :: Counter -> policer :: BandwidthRatedSplitter($up, BURST_BYTES 15000) -> [0]output;
  policer[1] -> over_rate :: Discard;
  input[1] -> queue :: Queue(20) -> shaper :: BandwidthRatedUnqueue($down) -> download :: Counter -> [1]output;
}

basic :: Subscriber(1Mbps, 500kbps);
premium :: Subscriber(20Mbps, 5Mbps);
stranger :: Discard;

up :: Way(eth0, eth1) -> IPClassifier(src $BASIC, src $PREMIUM, -) => basic, premium, stranger;
down :: Way(eth1, eth0) -> IPClassifier(dst $BASIC, dst $PREMIUM, -) => [1]basic, [1]premium, stranger;
basic[0], premium[0] -> up;
basic[1], premium[1] -> down;
