# Runs a user's script in a safe interpreter, whose one way out is `ask`. interpreter.py is the other end.
# A message is a line of words, each of them UTF-8 in hexadecimal behind an x.

proc send {args} {
    puts [lmap word $args {string cat x [binary encode hex [encoding convertto utf-8 $word]]}]
}

# The answer is a word, which is empty or `error`, and a value.
proc ask {args} {
    send {*}$args
    if {[gets stdin answer] < 0} exit
    lassign [lmap word $answer {encoding convertfrom utf-8 [binary decode hex [string range $word 1 end]]}] \
        failed value
    allow_time
    if {$failed ne ""} {error $value}
    return $value
}

# A loop that never asks anything need not be given all the time.
proc allow_time {} {
    $::safe limit time -seconds [expr {min($::deadline, [clock seconds] + $::silent_seconds)}]
}

fconfigure stdout -buffering line
lassign $argv prelude script commands seconds silent_seconds
set deadline [expr {[clock seconds] + $seconds}]
# The other end first sets this process's limits.
gets stdin

set safe [interp create -safe]
# A safe interpreter still has these, which could wait for ever or leave the limits behind.
foreach command {after chan close eof fblocked fcopy fileevent flush gets interp puts read seek tell update vwait} {
    $safe hide $command
}
$safe eval {namespace delete ::tcl::chan ::tcl::unsupported; namespace eval ::ns2 {}}
$safe alias ::ns2::ask ask
$safe eval [list set ::ns2::script [file normalize $script]]
$safe invokehidden source $prelude
$safe limit commands -value $commands
allow_time

if {[catch {$safe invokehidden source -encoding utf-8 $script} message details] == 1} {
    send 0 fail $message [dict get $details -errorinfo]
} else {
    send 0 exit
}
