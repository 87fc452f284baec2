// ToDump passes and counts packets, whether they are pushed or pulled.
from :: FromIPSummaryDump(STOP true, DATA "!data timestamp ip_id\n1 1\n2 2\n3 3")
  -> pushed :: ToDump(/dev/null, 24, USE_ENCAP_FROM from) -> Queue
  -> pulled :: ToDump(/dev/null, ENCAP IP, NANO false) -> ToIPSummaryDump(-, FIELDS ip_id);
DriverManager(pause, print pushed.count, print pulled.count, print pulled.filename, print from.encap);
