# A data centre of 128 hosts and 80 routers. All pairs ping, and then 10 Gb/s crosses the core.
params: {DURATION: 2s}
base: fattree,8
defaults:
  link: {rate: 10Gbit, delay: 1us}
traffic:
  - {type: pingall, name: all-pairs, expect: {loss: 0%}}
  - {type: traceroute, from: h1, to: h128, after: all-pairs, count: 1, expect: {hops: 6}}
  - {type: udp, from: h1, to: h128, after: all-pairs, rate: 10Gbit, duration: $DURATION, expect: {loss: 0%}}
