// A tunnel delivers each packet once: copies are replays, and changed ones fail the digest.
define($TUNNEL 7 0123456789abcdef fedcba9876543210 1 32);
InfiniteSource(DATA secret, LIMIT 3, STOP true) -> UDPIPEncap(10.1.0.5, 1, 10.2.0.7, 2)
  -> near :: RadixIPsecLookup(10.2.0.0/16 192.0.2.2 1 $TUNNEL);
near[0] -> Discard;
near[1] -> IPsecESPEncap -> IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecEncap(esp) -> FixIPSrc(192.0.2.1) -> wire :: Tee;
far :: RadixIPsecLookup(192.0.2.2/32 0, 10.1.0.0/16 192.0.2.1 1 $TUNNEL, 10.2.0.0/16 3);
wire[0], wire[1] -> far;
wire[2] -> StoreData(40, forged) -> far;
wire[3] -> StoreData(20, \<00000008>) -> far;
wire[4] -> StoreData(9, \<11>) -> far;
far[0] -> StripIPHeader -> IPsecAES(0) -> auth :: IPsecAuthHMACSHA1(1) -> IPsecESPUnencap -> CheckIPHeader -> far;
far[1] -> Discard;
far[2] -> local :: Counter -> Discard;
far[3] -> ToIPSummaryDump(-, HEADER false, FIELDS ip_src ip_dst ip_id payload);
DriverManager(pause, print auth.drops, print local.count);
