// Variables, quoting and handler calls inside a Script's text.
define($verb add, $list one two three);
echo :: Script(TYPE PASSIVE, return $#:$2:$args);
lines :: Script(TYPE PASSIVE, returnq "a\n\n");
DriverManager(
  set a "x y", setq b "x y", print "$a|$b|${b}s|$nothing", print '$a', print $(length "$a"),
  print $a, print "[$name]", print $(if false x), print $($verb 1 $(mul 2 3)), print "${list[1]}", print echo.run p "q r", print $(echo.run),
  print "<$(lines.run)>", printn "no", printn " newline\n", print, print 1 "a  b"   c,
  set name echo.class, print $name, print $($name), printq length "abc", print length "abc",
  write set words u v w, print "$(shift words) $(get words) $(first $words)",
  set empty $(if false x), print "[$empty]", print \<41 42>, save echo.name -);
