// Ethernet headers are made, rewritten, filtered and restored, and their handlers show in config.
elementclass Bytes { input -> IPEncap(253, 1.0.0.1, 1.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload) }
elementclass Show { input -> t :: Tee -> Bytes; t[1] -> output }
AddressInfo(me 10.1.2.3/16 2:0:0:0:0:1);
InfiniteSource(DATA body, LIMIT 1, STOP true) -> IPEncap(9, me, me:gw) -> EnsureEther -> Show
  -> Strip(14) -> encap :: EtherEncap(0x0800, me, ff:ff:ff:ff:ff:ff) -> Show
  -> EtherMirror -> HostEtherFilter(me) -> DropBroadcasts -> EtherRewrite(4:0:0:0:0:4, 6:0:0:0:0:6) -> Show
  -> StoreEtherAddress(me, src) -> StripToNetworkHeader -> EnsureEther -> Bytes;
Idle -> responder :: ARPResponder(me) -> Idle;
DriverManager(pause, write encap.dst 8:0:0:0:0:8, print encap.config, print encap.dst,
  writeq responder.config "me:ipnet 4:0:0:0:0:4, me", print responder.table);
