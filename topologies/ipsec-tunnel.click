// One end of an ESP tunnel, for a node of `kind: router` with its site on eth0. Packets for $REMOTE go to $PEER through
// the tunnel, and nothing else crosses. It has Click's old ciphers and fixed keys: it is for study, not for secrets.
require(library gateway.click);
define($SPI 4097, $CIPHER_KEY \<000102030405060708090a0b0c0d0e0f>, $DIGEST_KEY \<101112131415161718191a1b1c1d1e1f>);

gateway :: Gateway;
policy :: RadixIPsecLookup(eth1:ip/32 0, $REMOTE $PEER 1 $SPI $CIPHER_KEY $DIGEST_KEY 1 64, 0.0.0.0/0 2);
gateway[0, 2] -> GetIPAddress(16) -> policy;

policy[0] -> StripIPHeader -> IPsecAES(0) -> verify :: IPsecAuthHMACSHA1(1) -> IPsecESPUnencap
  -> CheckIPHeader -> IPFilter(allow src net $REMOTE) -> opened :: Counter -> gateway;
policy[1] -> IPsecESPEncap -> IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecEncap(esp)
  -> StoreIPAddress(eth1:ip, src) -> sealed :: Counter -> gateway;
policy[2], gateway[1] -> in_the_clear :: Discard;
