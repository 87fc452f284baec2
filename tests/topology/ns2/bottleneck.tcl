# Two senders share a slow link, in the manner of a first ns-2 exercise.
set ns [new Simulator]
$ns color 1 Blue
set trace [open out.tr w]
$ns trace-all $trace
set animation [open out.nam w]
$ns namtrace-all $animation

proc finish {} {
    global ns trace animation
    $ns flush-trace
    close $trace
    close $animation
    exit 0
}

for {set i 0} {$i < 2} {incr i} {
    set sender($i) [$ns node]
}
set hub [$ns node]
set sink [$ns node]
foreach i {0 1} {
    $ns duplex-link $sender($i) $hub 10Mb [expr {2 + $i}]ms DropTail
}
$ns duplex-link $hub $sink 1.5Mb 20ms DropTail
$ns duplex-link-op $hub $sink orient right
$ns queue-limit $hub $sink 10

proc cbr {from to size rate} {
    set ns [Simulator instance]
    set udp [new Agent/UDP]
    set null [new Agent/Null]
    $ns attach-agent $from $udp
    $ns attach-agent $to $null
    $ns connect $udp $null
    set source [new Application/Traffic/CBR]
    $source attach-agent $udp
    $source set packetSize_ $size
    $source set rate_ $rate
    return $source
}
set first [cbr $sender(0) $sink 1000 1.037mb]
set second [cbr $sender(1) $sink 500 0.71Mb]
$ns at 0.1 "$first start"
$ns at 0.5 "$second start"
$ns at 2.0 "$second stop"
$ns at 2.5 "$first stop"
$ns at 3.0 finish
$ns run
