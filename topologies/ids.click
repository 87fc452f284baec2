// An intrusion detector, as a bump in the wire. Packets that match `block` are dropped, and those that match `watch`
// are only noted. Read `block.alerts` and `watch.alerts`. It looks at each packet alone, and not at streams.
require(library bump.click);

out :: Way(eth0, eth1) -> Paint(0) -> scans :: IPClassifier(tcp opt syn and tcp opt fin, -);
in :: Way(eth1, eth0) -> Paint(1) -> scans;

scans[1] -> block :: ContentMatch(
    shell "/bin/sh",
    traversal "../../",
    injection "' or 1=1" nocase,
    sled \<90909090 90909090>)
  -> watch :: ContentMatch(password "password=" nocase, key "BEGIN RSA PRIVATE KEY");

watch[0, 1] -> PaintSwitch => out, in;
scans[0], block[1] -> blocked :: Discard;
