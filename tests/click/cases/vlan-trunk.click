// Tags come from arguments and from the annotation, and the native VLAN has none.
elementclass Bytes { input -> IPEncap(253, 1.0.0.1, 1.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload) }
elementclass Show { input -> t :: Tee -> Bytes; t[1] -> output }
InfiniteSource(DATA body, LIMIT 1, STOP true) -> EtherVLANEncap(0x88b5, 2:0:0:0:0:1, 2:0:0:0:0:2, 100, 5) -> Show
  -> VLANEncap(VLAN_ID 200, ETHERTYPE 0x88a8) -> Show
  -> VLANDecap(ETHERTYPE 0x88a8) -> StripEtherVLANHeader -> Show
  -> EtherVLANEncap(0x88b5, 2:0:0:0:0:3, 2:0:0:0:0:4, ANNO, NATIVE_VLAN 100) -> Show
  -> anno :: SetVLANAnno(VLAN_ID 7, VLAN_PCP 2) -> VLANEncap(ANNO) -> Bytes;
DriverManager(pause, print anno.vlan_tci, write anno.vlan_id 9, print anno.vlan_tci, print anno.vlan_pcp);
