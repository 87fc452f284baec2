// A bump in the wire that sends UDP for one port first. ToDevice pulls a frame only when the link is free for it,
// so the backlog stays in these queues, where the scheduler can choose.
define($PORT 53);

urgent :: Queue(100);
bulk :: Queue(100);

FromDevice(eth0) -> type :: Classifier(12/0800, -);
type[0] -> CheckIPHeader(14) -> IPClassifier(dst udp port $PORT, -) => urgent, bulk;
type[1] -> urgent;
urgent, bulk => PrioSched -> ToDevice(eth1);

FromDevice(eth1) -> ToDevice(eth0);
