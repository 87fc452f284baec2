// The handlers that every element, task and router has, and the elements that only inform.
source :: InfiniteSource(LIMIT 1) -> t :: Tee -> q :: Queue(5) -> n :: Null -> u :: Unqueue -> end :: Discard;
t[1] -> end;
ScheduleInfo(u 2.5); seed :: RandomSeed(7); AlignmentInfo(n 4 0); ClickyInfo(STYLE x); Message("hello");
DriverManager(print source.scheduled, wait 1, print source.scheduled, print u.tickets,
  write source.tickets 99999, print source.tickets, print n.ports, print end.ports, print list, print version,
  print "$(random) $(random 1 6) $(random 100 999)", write seed.seed 3000000000, print $(random),
  write q.capacity 6, print q.config, print flatconfig);
