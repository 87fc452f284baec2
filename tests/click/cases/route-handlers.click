// Changes to route tables, and where new routes come in their listings.
Idle -> radix :: RadixIPLookup(1/8 0, 2/8 5.5.5.5 1, 3/8 0, 4.4.4.4/32 1) => Idle, Idle;
Idle -> linear :: LinearIPLookup(1/8 0, 2/8 5.5.5.5 1, 3/8 0, 4.4.4.4/32 1) => Idle, Idle;
Idle -> direct :: DirectIPLookup(1/8 0) => Idle, Idle;
DriverManager(set changes $(unquote "remove 1/8\nremove 2/8 5.5.5.5 1\nadd 6/8 0\nadd 7.1/16 8.8.8.8 1\nset 3/8 1\nadd 9/8 0"),
  write radix.ctrl $changes, print radix.table, write linear.ctrl $changes, print linear.table,
  print radix.lookup 7.1.0.1, print linear.lookup 1.0.0.1,
  write direct.set 1/8 2.2.2.2 1, print direct.table, write direct.flush, print direct.lookup 1.0.0.1);
