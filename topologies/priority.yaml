# A Click node of your own in front of a slow link. Bulk traffic fills one of its queues, and calls go past it.
nodes:
  h1..h2: host
  box: {config: priority.click, params: {PORT: 5060}}
links:
  - h1 -- box
  - {endpoints: [box, h2], rate: 10Mbit}
traffic:
  - {type: udp, name: bulk, from: h1, to: h2, rate: 20Mbit, duration: 1s, expect: {latency: "> 50ms"}}
  - type: udp
    name: calls
    from: h1
    to: h2
    port: 5060
    rate: 50pps
    size: 200
    expect: {loss: 0%, latency.p50: "< 2ms"}
  - {type: read, node: box, handler: bulk.highwater_length, expect: {value: 100}}
