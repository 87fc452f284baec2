// With a fixed IV, a tunnel's packets have the same bytes as Click's, whether or not they end on a cipher block.
source :: InfiniteSource(DATA "", LIMIT 0);
source -> IPEncap(udp, 10.1.0.5, 10.2.0.7)
  -> rt :: RadixIPsecLookup(10.2.0.0/16 192.0.2.2 1 4660 \<00112233445566778899aabbccddeeff> "sixteen byte key" 41 32);
rt[0] -> Discard;
rt[1] -> IPsecESPEncap -> StoreData(8, "fixed iv") -> IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecEncap(50)
  -> FixIPSrc(192.0.2.1) -> ToIPSummaryDump(-, HEADER false, FIELDS ip_src ip_dst ip_proto ip_id ip_ttl ip_sum payload);
DriverManager(write source.limit 1,
  write source.data a, write source.reset, wait 1ms,
  write source.data ab, write source.reset, wait 1ms,
  write source.data abc, write source.reset, wait 1ms,
  write source.data a-payload-of-more-than-two-cipher-blocks, write source.reset, wait 1ms);
