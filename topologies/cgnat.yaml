# Subscribers with shared addresses behind a NAT. The rest of the lab has no route to them, and sees only its pool.
nodes:
  home1..home4: {addresses: 100.64.0.1$i/24}
  access: switch
  nat: {kind: router, config: cgnat.click, advertise: [203.0.113.0/31]}
  core: router
  server: host
links:
  - {star: [access, home1..home4, nat], routed: false}
  - chain: [nat, core, server]
traffic:
  - {type: ping, from: home1, to: server, expect: {loss: 0%}}
  - {type: traceroute, from: home2, to: server, count: 1, expect: {hops: 3, hops.1.node: core}}
  - type: udp
    from: home3
    to: server
    flows: 50
    rate: 1kpps
    count: 200
    expect: {loss: 0%, sources: 1, sources.100.64.0.13: 0}
  - {type: udp, from: home4, to: server, flows: 50, rate: 1kpps, count: 200, expect: {loss: 0%}}
  - {type: udp, from: server, to: 203.0.113.1, rate: 1kpps, count: 10, expect: {loss: 100%}}
  - {type: ping, from: server, to: home1, expect: {loss: 100%}}
  - {type: read, node: nat, handler: flows.table_size, expect: {value: 100}}
