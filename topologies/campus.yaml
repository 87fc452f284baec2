# An office on a ring of three switches, and a server behind a router that filters and a spare one that costs more.
arp: dynamic
nodes:
  desk1..desk6: host
  sw1..sw3: switch
  gateway:
    kind: router
    forward: "IPFilter(deny dst udp port 69, allow all) -> passed :: Counter"
  spare: router
  server: {addresses: {eth0: 192.0.2.10/24}}
links:
  - chain: [sw1..sw3, sw1]
  - star: [sw1, desk1..desk2, gateway]
  - star: [sw2, desk3..desk4, spare]
  - star: [sw3, desk5..desk6]
  - {endpoints: [gateway, server], rate: 1Gbit, delay: 2ms}
  - {endpoints: [spare, server], rate: 100Mbit, delay: 8ms, cost: 10}
traffic:
  - {type: pingall, name: warm-up, expect: {loss: 0%}}
  - {type: traceroute, from: desk4, to: 192.0.2.10, after: warm-up, expect: {hops: 2, hops.0.node: gateway}}
  - {type: udp, from: desk1, to: server, after: warm-up, rate: 1kpps, count: 100, expect: {loss: 0%}}
  - {type: udp, from: desk1, to: server, after: warm-up, rate: 1kpps, count: 100, port: 69, expect: {loss: 100%}}
  - {type: read, node: gateway, handler: passed.count, expect: {value: "> 100"}}
