# Two subscribers with different plans download at once. Only the one who exceeds the plan loses packets.
nodes:
  basic: {addresses: 100.64.0.11/24}
  premium: {addresses: 100.64.0.12/24}
  unpaid: host
  access: switch
  bras: {config: bras.click}
  core: router
  server: host
links:
  - star: [access, basic, premium, unpaid, bras]
  - chain: [bras, core, server]
traffic:
  # 1 Mb/s is 125 of these frames in a second. The queue's 20 follow, and the shaper starts with a few in hand.
  - {type: udp, from: server, to: basic, size: 1004, rate: 500pps, expect: {received: ["> 135", "< 165"]}}
  - {type: udp, from: server, to: premium, size: 1004, rate: 100pps, expect: {loss: 0%}}
  # 500 kb/s is 62 of them, after a burst of 15.
  - {type: udp, from: basic, to: server, size: 1004, rate: 200pps, expect: {received: ["> 65", "< 90"]}}
  - {type: ping, from: premium, to: server, expect: {loss: 0%}}
  - {type: ping, from: unpaid, to: server, expect: {loss: 100%}}
