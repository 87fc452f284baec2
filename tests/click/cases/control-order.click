// The order in which sources and Unqueues take turns, from the start and when they are woken.
elementclass Say { $word | input -> Script(printn "$word ") -> output }
InfiniteSource(LIMIT 3) -> Say(a) -> Queue -> Unqueue(3) -> Say(a1) -> Queue(2) -> Say(a2) -> Discard;
b :: InfiniteSource(LIMIT 3, BURST 2, ACTIVE false) -> Say(b) -> Queue -> Unqueue -> Say(b1) -> Discard;
c :: InfiniteSource(LIMIT 4, ACTIVE false) -> Say(c) -> Align(4, 2) -> Discard;
TimedSource(2, LIMIT 1) -> Queue -> Say(timed) -> Discard;
Script(print "script");
DriverManager(print "manager", wait 1, write c.active true, write b.active true, wait 2, print);
