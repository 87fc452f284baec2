# What a script finds in its safe interpreter. The objects of ns live at the other end of `ask`, which hears
# of every call that Tcl does not know. A script can call anything here, so nothing here is trusted.

namespace eval ::ns2 {
    # While an event runs: the depth of `$ns run`, and the line that scheduled the event.
    variable floor 0 scheduled_on 0
    variable events {}
    variable methods {}

    proc line {} {
        for {set depth [info frame]} {$depth > $::ns2::floor} {incr depth -1} {
            set frame [info frame $depth]
            if {[dict exists $frame file] && [dict get $frame file] eq $::ns2::script} {
                return [dict get $frame line]
            }
        }
        return $::ns2::scheduled_on
    }

    proc call {name args} {
        lassign $args method
        if {$method eq "instproc" && [llength $args] == 4} {
            lassign $args - method parameters body
            dict set ::ns2::methods $method $name [list [list self {*}$parameters] $body]
            # ns calls an agent's methods when packets arrive, which they never do here.
            if {[string match Agent* $name]} {ask [line] omit "$name: calls of its method $method by packets"}
            return
        }
        if {[dict exists $::ns2::methods $method]} {
            foreach class [ask [line] classes $name] {
                if {[dict exists $::ns2::methods $method $class]} {
                    return [apply [dict get $::ns2::methods $method $class] $name {*}[lrange $args 1 end]]
                }
            }
        }
        if {$method in {at at-now after run} && [ask [line] classes $name] eq "Simulator"} {
            return [simulator_$method {*}[lrange $args 1 end]]
        }
        ask [line] call $name {*}$args
    }

    proc simulator_at {time args} {
        lappend ::ns2::events [list [line] [join $args]]
        ask [line] schedule $time [llength $::ns2::events]
    }

    proc simulator_after {delay args} {
        simulator_at [expr {[ask [line] now] + $delay}] {*}$args
    }

    proc simulator_at-now {args} {
        simulator_after 0 {*}$args
    }

    proc simulator_run {} {
        set line [line]
        set ::ns2::floor [info frame]
        while {[set event [ask $line next]] ne ""} {
            lassign [lindex $::ns2::events $event-1] ::ns2::scheduled_on script
            if {[catch {uplevel #0 $script} message details] == 1} {
                ask $::ns2::scheduled_on fail $message [dict get $details -errorinfo]
            }
        }
        set ::ns2::floor 0
    }

    # Nodes are named after the variables that hold them.
    proc assigned {command code value operation} {
        if {[llength $command] == 3 && [string match _o* $value]} {
            ::ns2::ask 0 name $value [lindex $command 1]
        }
    }
}

proc unknown {args} {::ns2::call {*}$args}
proc exit {args} {::ns2::ask [::ns2::line] exit}
set argv {}
set argc 0
set argv0 ns
set defaultRNG [new RNG]
expr {srand(1)}
trace add execution set leave ::ns2::assigned
