// The handlers that compute, and how their numbers print.
DriverManager(
  print "$(add) $(sub 10 3 2) $(mul 1.5 4) $(div 22 7) $(div 1 3e6) $(idiv 22 7) $(idiv -7.5 2) $(add 1e15 1)",
  print "$(min 3 -1 2) $(max 1 2.5) $(mod -7 3) $(rem 7.5 2) $(neg 4) $(abs -0.25) $(add 0x10 010 0b11)",
  print "$(eq 1 1.0) $(ne a b) $(lt 9 10) $(lt 9x 10x) $(ge 2 2) $(gt -1 1) $(le a "a")",
  print "$(not 0) $(and 1 yes) $(or no 0) $(nand 1 0) $(nor 0 0) $(if true a b) $(in b a b) $(in c a b)",
  print $(sprintf "%04d|%-4d|%+d|%#x|%#o|%5s|%.1s|%%" 7 7 7 255 8 ab cd),
  print "$(htons 258) $(ntohl 1) $(unquote "a b") $(readable add nothing) $(writable stop)");
