# Nine middleboxes in a row: from a carrier's subscriber, through a tunnel, to a data centre's servers.
nodes:
  home: {addresses: 100.64.0.12/24}
  bras: {config: bras.click}
  monitor: {config: flow-monitor.click}
  filter: {config: firewall.click, params: {INSIDE: 100.64.0.0/24}}
  nat: {kind: router, config: cgnat.click, advertise: [203.0.113.0/31]}
  carrier: {kind: router, config: ipsec-tunnel.click, params: {REMOTE: 198.51.100.80/32, PEER: "centre:eth1:ip"}}
  centre: {kind: router, config: ipsec-tunnel.click, params: {REMOTE: 203.0.113.0/31, PEER: "carrier:eth1:ip"}}
  fw: {config: stateful-firewall.click, params: {OPEN: dst port 80 or icmp}}
  ids: {config: ids.click}
  lb: {kind: router, config: load-balancer.click, advertise: [198.51.100.80/32]}
  rack: switch
  web1..web3: {addresses: 172.16.0.1$i/24}
links:
  - {chain: [home, bras, monitor, filter, nat], routed: false}
  - nat -- carrier
  # Each box wants its inside on eth0.
  - centre -- fw:eth1
  - carrier -- centre
  - chain: [fw, ids, lb]
  - {star: [rack, lb, web1..web3], routed: false}
traffic:
  - {type: ping, from: home, to: 198.51.100.80, expect: {loss: 0%}}
  - type: udp
    from: home
    to: 198.51.100.80
    port: 80
    flows: 12
    size: 500
    rate: 200pps
    count: 120
    expect: {loss: 0%, received_by.web1: 40, received_by.web2: 40, received_by.web3: 40, sources.100.64.0.12: 0}
  - {type: udp, from: home, to: 198.51.100.80, port: 69, size: 100, rate: 100pps, count: 5, expect: {loss: 100%}}
  - {type: udp, from: home, to: 198.51.100.80, port: 22, size: 100, rate: 100pps, count: 6, expect: {loss: 100%}}
  - type: udp
    from: home
    to: 198.51.100.80
    port: 80
    payload: /bin/sh
    size: 100
    rate: 100pps
    count: 7
    expect: {loss: 100%}
  - {type: read, node: filter, handler: denied.count, expect: {value: 5}}
  - {type: read, node: fw, handler: denied.count, expect: {value: 6}}
  - {type: read, node: ids, handler: blocked.count, expect: {value: 7}}
  - {type: read, node: centre, handler: opened.count, expect: {value: 136}}
