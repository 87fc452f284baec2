set ns [new Simulator]
proc finish {} { global ns; $ns flush-trace; exit 0 }
for {set i 0} {$i < 4} {incr i} { set n($i) [$ns node] }
foreach i {0 1} { $ns duplex-link $n($i) $n(2) [expr {2 * ($i + 1)}]Mb 10ms DropTail }
$ns duplex-link $n(2) $n(3) 1.5Mb 20ms RED
$ns queue-limit $n(2) $n(3) 10
set lan [$ns make-lan "$n(0) $n(1)" 100Mb 0ms]
set udp [new Agent/UDP]
set sink [new Agent/Null]
$ns attach-agent $n(0) $udp
$ns attach-agent $n(3) $sink
$ns connect $udp $sink
set cbr [new Application/Traffic/CBR]
$cbr set packetSize_ 500
$cbr set interval_ 0.005
$cbr attach-agent $udp
if {[llength [list a b]] > 1} { $ns at 0.5 "$cbr start" }
$ns rtmodel-at 1.0 down $n(2) $n(3)
$ns at 1.5 "$cbr stop"
$ns at 2.0 finish
$ns run
