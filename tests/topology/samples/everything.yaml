version: 1
params: {Q: 100}
pool: 10.0.0.0/16
ipv6: true
reroute: true
rip: {update: 5s}
base: chain,2
defaults: {node: {params: {A: 1}}, link: {rate: 1Gbit}}
nodes:
  a1..a2: {addresses: {eth0: [192.0.2.$i/24]}, macs: {eth0: "02:01:00:00:00:0$i"},
           advertise: [198.51.100.0/24]}
  r1: {forward: Counter, routes: [{to: default, via: r2}]}
  fw: {click: Queue($Q), params: {TO: "h2:eth0:ip"}}
  lan: switch
  web: {kind: linux, router: true, root: ., mounts: [".:/srv:ro"], run: echo $Q $HOME $$, ready: "true"}
  far: {kind: external, vxlan: {vni: 7, remote: "[::1]:99"}}
  own: {kind: external, tap: lab0, addresses: 203.0.113.9/24, routes: [{to: default, via: r2}]}
links:
  - star: [lan, a1..a2, web, far, own]
  - chain: [r2, fw, "lan:eth4"]
  - {name: spare, endpoints: [r1, r2], cost: 2, queue: $Q, reverse: {loss: 1%}}
  - {link: r1 -- h1, delay: 1ms, jitter: 1us, distribution: pareto, ber: 1e-6, phantom: 1Mbit, state: up,
     burst_loss: {loss: 1%, length: 3}, qdisc: {type: wf2q, weights: {"80": 2, h1: 1}}, capture: a.pcap}
  - {link: lan -- a1..a2, vlan: 7, qdisc: {type: red, min: 5, max: 15}}
events:
  - {at: 1s, link: spare, state: down, reverse: {corrupt: 1%}}
  - {at: 2s, node: fw, write: {c.reset: ""}}
  - {at: 3s, node: r1, state: restart}
traffic:
  - {type: exec, node: web, run: echo $x, expect: {exit: "!= 1", stdout: "~ x"}}
  - {type: tcp, from: h1, to: h2, bytes: 1MB, congestion: reno, ipv6: true}
  - {type: rfc2544, from: h1, to: h2, sizes: [64], expect: {sizes.0.pps: "> 1kpps"}}
  - {type: udp, from: h1, to: h2, rate: 1kpps, size: imix, pattern: poisson, "on": 1s, "off": 1s}
  - {type: udp, name: u, from: h1, to: a1, rate: 1kpps, payload: x,
     expect: {loss: 0%, latency: {p99: ["< 1s"]}}}
  - {type: read, after: u, node: fw, handler: c.count, expect: {value: "~ ^1"}}
