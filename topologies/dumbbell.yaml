# Two flows offer 120 Mb/s to a 100 Mb/s link, and a ping shows the queue that they fill.
# Try: clicknet run dumbbell.yaml --set QUEUE=20
params: {QUEUE: 100}
base: dumbbell,2
links:
  - {link: bottleneck, rate: 100Mbit, delay: 10ms, queue: $QUEUE}
traffic:
  - {type: udp, from: h1, to: h3, rate: 70Mbit, duration: 1s}
  - {type: udp, from: h2, to: h4, rate: 50Mbit, duration: 1s}
  - {type: ping, name: loaded, from: h1, to: h3, start: 300ms, count: 20, interval: 31ms, expect: {latency: "> 21ms"}}
  - {type: ping, name: idle, from: h1, to: h3, start: 1.2s, expect: {loss: 0%, latency: "< 21ms"}}
