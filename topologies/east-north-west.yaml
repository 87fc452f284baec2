# The classic example of IMUNES: RIP finds the way over a slow and noisy line.
routing: rip
nodes:
  office: host
  server: host
  east: router
  north: router
  west: router
links:
  - chain: [office, east, north, west, server]
  - {link: east -- north, rate: 128kbit, delay: 20ms, ber: 1e-5}
traffic:
  # A probe takes 122 bytes of the line, which is 7.625 ms. Its echo takes as long, and an ICMP error 9.375 ms.
  - type: traceroute
    from: office
    to: server
    expect:
      hops: 4
      hops.0: {node: east, latency: "< 1ms"}
      hops.1: {node: north, latency: 57.0ms}
      hops.2: {node: west, latency: 57.0ms}
      hops.3: {node: server, latency: 55.25ms}
