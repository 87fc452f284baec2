// RadixIPsecLookup's handlers.
Idle -> rt :: RadixIPsecLookup(192.0.2.1/32 0, 10.0.0.0/8 192.0.2.9 2,
  10.2.0.0/16 192.0.2.2 1 7 0123456789abcdef fedcba9876543210 1 32)[0-2] -> Discard;
DriverManager(write rt.add 172.16.0.0/12 1 8 ABCDEFGHIJKLMNOP abcdefghijklmnop 5 64, print rt.table,
  print rt.lookup 10.2.3.4, print rt.lookup 172.17.0.1, print rt.lookup 8.8.8.8,
  write rt.remove 10.2.0.0/16, print rt.lookup 10.2.3.4,
  write rt.set 10.0.0.0/8 0, print rt.lookup 10.2.3.4);
