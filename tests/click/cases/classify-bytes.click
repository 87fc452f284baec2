// Classifier with masks, negation and short packets, before and after its configuration is written.
src :: FromIPSummaryDump(STOP true, PROTO 253, DATA "!data payload
apple
apply
Apex
ap
banana
bandana
cherry
") -> Strip(20) -> t :: Tee;
show :: IPEncap(253, 1.0.0.1, 1.0.0.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload paint);
t[0] -> Classifier(0/6170 !4/65, 0/41%df 3/?8, 1/61 6/61, !5/61, -)
  => Paint(0), Paint(1), Paint(2), Paint(3), Paint(4) -> show;
t[1] -> c :: Classifier(0/00, 0/01) => Paint(10), Paint(11) -> show;
DriverManager(write c.config $(unquote "0/62 2/6e, 4/79"), pause, print c.config);
