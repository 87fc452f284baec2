# A monitor that counts flows, packets and bytes on a link.
nodes:
  h1..h2: host
  monitor: {config: flow-monitor.click}
links:
  - chain: [h1, monitor, h2]
traffic:
  - {type: udp, from: h1, to: h2, flows: 40, size: 104, rate: 1kpps, count: 200, expect: {loss: 0%}}
  - {type: udp, from: h2, to: h1, flows: 2, size: 1004, port: 53, rate: 1kpps, count: 10, expect: {loss: 0%}}
  - {type: ping, from: h1, to: h2, expect: {loss: 0%}}
  - {type: read, node: monitor, handler: packets.nagg, expect: {value: 42}}
  - {type: read, node: monitor, handler: udp.byte_count, expect: {value: 30000}}
  - {type: read, node: monitor, handler: other.count, expect: {value: 6}}
