# A stateless firewall in front of an office: one service is open to the outside, and TFTP may not leave.
nodes:
  office: {addresses: 192.168.1.10/24}
  fw: {config: firewall.click, params: {INSIDE: "office:eth0:ipnet", SERVICE: 80}}
  isp: router
  remote: host
links:
  - chain: [office, fw, isp, remote]
traffic:
  - {type: ping, from: office, to: remote, expect: {loss: 0%}}
  - {type: ping, from: remote, to: office, expect: {loss: 100%}}
  - {type: udp, from: remote, to: office, port: 80, rate: 1kpps, count: 100, expect: {loss: 0%}}
  - {type: udp, from: remote, to: office, port: 81, rate: 1kpps, count: 100, expect: {loss: 100%}}
  - {type: udp, from: office, to: remote, port: 69, rate: 1kpps, count: 100, expect: {loss: 100%}}
  - {type: read, node: fw, handler: denied.count, expect: {value: 203}}
