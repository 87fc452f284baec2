# A download fills the queue of a home's link, and a ping beside it shows what that does to everything else.
#
#   clicknet sweep topologies/bufferbloat.yaml --set QDISC=fifo,red,codel,fq_codel --set QUEUE=20,100,500 --seed 1..3
params: {QDISC: fq_codel, QUEUE: 500, CONGESTION: cubic}
nodes:
  server: host
  laptop: host
  isp: router
  home: router
defaults: {link: {rate: 1Gbit}}
links:
  - chain: [server, isp, home, laptop]
  - {link: server -- isp, delay: 10ms, jitter: 1ms}
  - {link: isp -- home, rate: 10Mbit, queue: $QUEUE, qdisc: $QDISC}
traffic:
  - {type: tcp, name: download, from: server, to: laptop, duration: 20s, congestion: $CONGESTION, expect: {goodput: "> 7Mbit"}}
  - {type: ping, name: call, from: server, to: laptop, start: 10s, count: 100}
