# Two private sites, joined by a tunnel across a router that has no route to either and looks for their secret.
nodes:
  alice: {addresses: 192.168.1.10/24}
  west: {kind: router, config: ipsec-tunnel.click, params: {REMOTE: 192.168.2.0/24, PEER: "east:eth1:ip"}}
  wan: {kind: router, forward: "spy :: ContentMatch(secret hunter2)"}
  east: {kind: router, config: ipsec-tunnel.click, params: {REMOTE: 192.168.1.0/24, PEER: "west:eth1:ip"}}
  bob: {addresses: 192.168.2.10/24}
links:
  - {endpoints: [alice, west], routed: false}
  - {endpoints: [bob, east], routed: false}
  - chain: [west, wan, east]
traffic:
  - {type: ping, from: alice, to: bob, expect: {loss: 0%}}
  # Full frames, which the tunnel has to fragment.
  - {type: udp, from: alice, to: bob, payload: hunter2, rate: 500pps, count: 100, expect: {loss: 0%}}
  - {type: ping, from: wan, to: bob, expect: {loss: 100%}}
  - {type: read, node: east, handler: opened.count, expect: {value: 103}}
  - {type: read, node: wan, handler: spy.count, expect: {value: 0}}
