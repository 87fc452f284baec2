# A flow takes the cheaper way round a ring, until a link fails and routes follow.
set ns [new Simulator]
set trace [open out.tr w]
$ns trace-all $trace
$ns rtproto Session
for {set i 0} {$i < 5} {incr i} {set n($i) [$ns node]}
for {set i 0} {$i < 5} {incr i} {
    $ns duplex-link $n($i) $n([expr {($i + 1) % 5}]) 2Mb 3ms DropTail
}
$ns cost $n(0) $n(1) 5
$ns cost $n(1) $n(0) 5

set udp [new Agent/UDP]
$ns attach-agent $n(0) $udp
set null [new Agent/Null]
$ns attach-agent $n(2) $null
$ns connect $udp $null
set cbr [new Application/Traffic/CBR]
# The interval is for the size of the moment, 210 bytes, and so ends up longer.
$cbr set interval_ 0.0107
$cbr set packetSize_ 500
$cbr attach-agent $udp

$ns at 0.2 "$cbr start"
$ns rtmodel-at 1.01 down $n(3) $n(4)
$ns rtmodel-at 2.0 up $n(3) $n(4)
$ns at 2.4 "$ns delay $n(3) $n(2) 8ms"
$ns at 3.0 "$cbr stop"
$ns at 3.5 "close $trace; exit 0"
$ns run
