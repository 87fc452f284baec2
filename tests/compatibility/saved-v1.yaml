version: 1
name: everything
seed: 5
routing: static
reroute: true
arp: static
ipv6: true
pool: 172.16.0.0/12
params:
  PORT: '69'
nodes:
  h1:
    kind: host
    addresses: {eth0: [192.0.2.10/24]}
    macs: {eth0: '02:00:00:aa:00:01'}
    routes: [{to: 0.0.0.0/0, via: r1}]
  h2:
    kind: host
    advertise: [203.0.113.0/24]
    memory: 8MB
    cpu: 50%
  r1: {kind: router, forward: 'IPFilter(deny dst udp port 69, allow all) -> passed :: Counter'}
  r2: router
  box:
    kind: click
    click: FromDevice(0) -> ToDevice(1); FromDevice(1) -> ToDevice(0); Script(print "$WORD")
    params: {WORD: up}
  lan: switch
  repeater: hub
links:
- {endpoints: h1 -- lan, vlan: 10}
- {endpoints: lan -- r1, vlan: 10}
- endpoints: r1 -- r2
  name: main
  rate: 10Mbit
  queue: 64000B
  qdisc: {type: codel, target: 2ms}
  delay: 2ms
  jitter: 100us
  distribution: normal
  reverse: {rate: 20Mbit}
- endpoints: r1:eth2 -- r2
  cost: 5
  state: down
  rate: 5Mbit
  loss: 1%
  burst_loss: {p: 0.5102040816326531%, r: 25%, bad: 100%, good: 0%}
  ber: 1e-07
  duplicate: 1%
  reorder: 1%
  corrupt: 1%
  phantom: 1Mbit
  mtu: 1400
- r2 -- box
- box -- repeater
- repeater -- h2
traffic:
- type: pingall
  name: all
  expect: {loss: 0%}
- type: ping
  from: h1
  to: h2
  after: all
  count: 4
  ipv6: true
  expect: {latency: ['> 3ms', < 6ms]}
- type: traceroute
  from: h1
  to: h2
  after: all
  expect: {hops: '3'}
- type: udp
  from: h1
  to: h2
  start: 1s
  port: 69
  rate: 1000.0pps
  count: 50
  expect: {loss: 100%}
- type: udp
  from: h1
  to: h2
  start: 2s
  size: imix
  flows: 2
  rate: 1Mbit
  duration: 200ms
  pattern: poisson
  expect: {loss: 0%}
- type: tcp
  from: h1
  to: h2
  start: 3s
  bytes: 100000
  congestion: reno
  expect: {bytes: '100000'}
- type: rfc2544
  name: search
  from: h1
  to: h2
  start: 5s
  sizes: [1518]
  trial: 100ms
- type: read
  node: r1
  handler: passed.count
  expect: {value: '> 50'}
events:
- {at: 4s, link: main, delay: 5ms}
- at: 4s
  node: r1
  write: {passed.reset: ''}
- {at: 4s, node: box, state: restart}
