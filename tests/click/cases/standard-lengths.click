// Cutting, padding, checking and pasting the bytes of packets.
log :: ToIPSummaryDump(-, HEADER false, FIELDS paint payload);
InfiniteSource("abcdefgh", LIMIT 1) -> MarkMACHeader -> clip :: Clipboard(1/2, 6/1) -> t :: Tee;
elementclass Show { $paint | input -> UDPIPEncap(1.0.0.1, 1, 2.0.0.2, 2) -> Paint($paint) -> output }
t[0] -> Truncate(3) -> Pad -> Show(0) -> log;
t[1] -> Pad(10) -> Show(1) -> log;
t[2] -> Strip(3) -> Resize(1, -2) -> Show(2) -> log;
t[3] -> CheckLength(7) => Show(3), Show(4) -> log;
t[4] -> StoreData(0, "01234567") -> [1]clip[1] -> Show(5) -> log;
DriverManager(wait 1);
