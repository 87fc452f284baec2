# curl fetches this file from a real web server, through a firewall and over a slow line. It needs no root.
nodes:
  laptop: host
  web: {kind: host, run: python3 -m http.server 80, ready: curl -s localhost}
  home: router
  edge: {kind: router, forward: "IPFilter(allow tcp port 80, deny all)"}
links:
  - chain: [laptop, home, edge, web]
  - {link: home -- edge, rate: 10Mbit, delay: 20ms}
traffic:
  - {type: exec, node: laptop, run: curl -sS http://web/web.yaml, expect: {stdout: "~ ^# curl fetches"}}
  - {type: exec, node: laptop, run: curl -sS --max-time 1 http://web:8080, expect: {exit: 28}}
