// Active, passive, proxy and packet scripts, stepped and redirected from outside.
active :: Script(export n 0, print "a", pause 2, print "b", label again, set n $(add $n 1), wait 9, print "c");
proxy :: Script(TYPE PROXY, print "$0 $write $args", goto error $(eq $0 bad), returnq "fine");
source :: InfiniteSource(LIMIT 5, ACTIVE false) -> deal :: Script(init k 0, set k $(add $k 1), return $(mod $k 3));
deal[0] -> zero :: Counter -> Discard;
deal[1] -> one :: Counter -> Discard;
DriverManager(wait 1, write active.step, print "-", write active.step, write active.goto again, print active.n,
  write active.step, print proxy.colour deep red, write proxy.size 3, print $?, write proxy.bad, print $(lt $? 0),
  write source.active true, wait 1, print "$(zero.count) $(one.count) $(deal.get k)");
