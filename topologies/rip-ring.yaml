# A link of a ring is cut under a flow. RIP finds the other way round, and `outage` says how long that took.
base: ring,6
routing: rip
defaults: {link: {rate: 100Mbit, delay: 5ms}}
nodes:
  h1..h2: host
links:
  - h1 -- r1
  - h2 -- r3
traffic:
  - {type: udp, from: h1, to: h2, rate: 1kpps, size: 128, duration: 2s, expect: {outage: ["> 10ms", "< 300ms"]}}
  - {type: traceroute, from: h1, to: h2, start: 1.5s, expect: {hops: 6, hops.1.node: r6}}
events:
  - {at: 1s, link: r2 -- r3, state: down}
