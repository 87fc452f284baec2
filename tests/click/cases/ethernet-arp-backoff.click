// Queries for a silent station slow down after ten, and the packets that wait are thinned out.
TimedSource(0.035, LIMIT 150) -> IPEncap(udp, 10.0.0.1, 10.0.0.7)
  -> arp :: ARPQuerier(10.0.0.1, 2:0:0:0:0:1, CAPACITY 20, CAPACITY_SLIM_FACTOR 4) -> Discard;
Idle -> [1]arp;
DriverManager(wait 1.5, print arp.stats, print arp.length, wait 4, print arp.stats, print arp.length,
  write arp.clear, print arp.stats);
