# The lab that is varied, and whose built-in nodes get packets. It must have nothing that reaches the machine.
routing: rip
ipv6: true
defaults: {link: {rate: 100Mbit, delay: 100us}}
nodes:
  h1..h2: host
  s1: switch
  r1: {kind: router, forward: "seen :: Counter"}
  # So that RIP is spoken on eth0.
  r2: router
links:
  - h1 -- s1
  - {endpoints: [s1, r1], qdisc: fq_codel, jitter: 10us, reverse: {qdisc: red, burst_loss: 1%}}
  - {endpoints: [r1, h2], qdisc: codel, phantom: 1Mbit, loss: 1%, duplicate: 1%, reorder: 1%}
  - r2 -- s1
traffic:
  - {type: ping, from: h1, to: r1, interval: 1ms, name: first}
  - {type: traceroute, from: h1, to: r1, count: 1, ipv6: true, after: first}
  - {type: pingall}
  - {type: udp, from: h1, to: r1, rate: 10kpps, count: 10, pattern: poisson, "on": 1ms, "off": 1ms}
  - {type: tcp, from: h1, to: r1, bytes: 20kB}
  - {type: rfc2544, from: h1, to: r1, sizes: [64], trial: 10ms, rate: 1kpps}
  - {type: read, node: r1, handler: seen.count}
events:
  - {at: 5ms, link: r1 -- h2, state: down}
