# Three servers behind one virtual address, which draws its traffic to the balancer.
nodes:
  client: host
  core: router
  lb: {kind: router, config: load-balancer.click, advertise: [198.51.100.80/32]}
  rack: switch
  web1..web3: {addresses: 172.16.0.1$i/24}
links:
  - chain: [client, core, lb]
  - {star: [rack, lb, web1..web3], routed: false}
traffic:
  - {type: ping, from: client, to: 198.51.100.80, expect: {loss: 0%}}
  - type: udp
    from: client
    to: 198.51.100.80
    flows: 30
    rate: 1kpps
    count: 300
    expect: {loss: 0%, received_by.web1: 100, received_by.web2: 100, received_by.web3: 100}
  - {type: ping, from: client, to: web1, expect: {loss: 100%}}
  - {type: read, node: lb, handler: flows.table_size, expect: {value: 30}}
