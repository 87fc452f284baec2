// IP and TCP options, as words and as the bytes that they make.
FromIPSummaryDump(STOP true, CHECKSUM true, DATA "!data ip_opt tcp_opt
. .
nop;nop;eol ts1:2
rr{2.3.4.5}+2 mss1400;nop;wscale3;sackok
ssrr{1.1.1.1^2.2.2.2,3.3.3.3} sack1-2,sack3-4;ts5:6
lsrr{^1.1.1.1};148=0:0 sack1-2;sack3-4
ts{1,10000,!45}+2++3 99=0:5:10
ts.ip{1.0.0.1=1}+1 98=7
ts{1.0.0.1=1^1.0.0.2} 2=1
ts.ip{1.0.0.1=!8}++5;lsrr{1.1.1.1} .
ts{1,2};rr{1.1.1.1} .
")
  -> ToIPSummaryDump(-, HEADER false, FIELDS ip_hl ip_opt tcp_off tcp_opt tcp_ntopt tcp_sack)
  -> IPEncap(253, 1.1.1.1, 2.2.2.2) -> ToIPSummaryDump(-, HEADER false, FIELDS payload);
