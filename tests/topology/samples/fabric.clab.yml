name: ${LAB:=small fabric}
topology:
  defaults: {kind: linux}
  kinds:
    linux: {image: "alpine:3"}
  groups:
    leaves: {kind: nokia_srlinux, type: ixrd2}
  nodes:
    leaf.1:
      group: leaves
      labels: {graph-posX: 10, graph-posY: 20}
    gateway:
      exec:
        - sh -c 'ip link set dev eth1 up && ip addr add 10.1.0.1/24 dev eth1'
        - ip a add dev eth2 10.2.0.1/24
    client:
      labels: {graph-geoCoordinateLat: 45.8, graph-geoCoordinateLng: 16}
      exec:
        - ip address add 10.1.0.2/24 dev eth1
        - ip route replace default via 10.1.0.1 dev eth1
        - touch ran
    br0: {kind: bridge}
  links:
    - endpoints: ["client:eth1", "br0:p1"]
    - endpoints: ["br0:p2", "gateway:eth1"]
    - type: veth
      mtu: 9500
      endpoints:
        - {node: gateway, interface: eth2, mac: "02:00:00:aa:00:01"}
        - {node: leaf.1, interface: ethernet-1/5, ipv4: 10.2.0.2/24}
    - endpoints: ["leaf.1:e1-6", "host:uplink"]
