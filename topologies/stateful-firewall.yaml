# A firewall that remembers flows. Answers and ICMP errors come back in, and what nobody asked for does not.
nodes:
  office: host
  fw: {config: stateful-firewall.click, params: {OPEN: dst port 443}}
  isp: router
  remote: host
links:
  - chain: [office, fw, isp, remote]
traffic:
  - {type: ping, from: office, to: remote, expect: {loss: 0%}}
  - {type: traceroute, from: office, to: remote, count: 1, expect: {hops: 2, hops.0.node: isp}}
  - {type: udp, from: office, to: remote, flows: 20, rate: 1kpps, count: 100, expect: {loss: 0%}}
  - {type: ping, from: remote, to: office, expect: {loss: 100%}}
  - {type: udp, from: remote, to: office, port: 443, flows: 5, rate: 1kpps, count: 100, expect: {loss: 0%}}
  - {type: udp, from: remote, to: office, port: 22, rate: 1kpps, count: 100, expect: {loss: 100%}}
  - {type: read, node: fw, handler: flows.table_size, expect: {value: 25}}
  - {type: read, node: fw, handler: denied.count, expect: {value: 103}}
