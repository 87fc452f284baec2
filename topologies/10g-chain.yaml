# 10 Gb/s of full-size frames through eight routers, for five seconds.
params: {RATE: 10Gbit, SIZE: 1518, DURATION: 5s}
defaults:
  link: {rate: 10Gbit}
nodes:
  h1..h2: host
  r1..r8: router
links:
  - chain: [h1, r1..r8, h2]
traffic:
  - type: udp
    from: h1
    to: h2
    rate: $RATE
    size: $SIZE
    duration: $DURATION
    expect: {loss: 0%, bps: ">= 9.9Gbit"}
