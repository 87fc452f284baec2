# An intrusion detector with content rules. It blocks some payloads, and notes others.
nodes:
  client: host
  ids: {config: ids.click}
  server: host
links:
  - chain: [client, ids, server]
traffic:
  - {type: udp, from: client, to: server, payload: GET /index.html, rate: 1kpps, count: 50, expect: {loss: 0%}}
  - {type: udp, from: client, to: server, payload: "id=' OR 1=1", rate: 1kpps, count: 20, expect: {loss: 100%}}
  - {type: udp, from: server, to: client, payload: Password=1234, rate: 1kpps, count: 5, expect: {loss: 0%}}
  - {type: read, node: ids, handler: block.count injection, expect: {value: 20}}
  - {type: read, node: ids, handler: watch.alerts, expect: {value: "~ password 10.0.0.2 10.0.0.1$$"}}
