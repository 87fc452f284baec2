# What a script finds in its safe interpreter. The objects of ns live at the other end of `ask`, which hears
# of every call that Tcl does not know. A script can call anything here, so nothing here is trusted.

namespace eval ::ns2 {
    # While an event runs: the depth of `$ns run`, and the line that scheduled the event.
    variable floor 0 scheduled_on 0
    variable events {}
    variable methods {}
    # What `instvar` links to. Traces keep each in step with the variable of the object.
    namespace eval shared {}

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
        if {$method eq "instvar"} {
            foreach names [lrange $args 1 end] {
                # Its caller is `unknown`, and that one's is the script.
                uplevel 2 [list upvar #0 [share $name [lindex $names 0]] [lindex $names end]]
            }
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

    proc share {object name} {
        set shared ::ns2::shared::$object/$name
        if {[trace info variable $shared] eq ""} {
            if {$name in {link_ Node_} && [ask [line] classes $object] eq "Simulator"} {array set $shared {}}
            trace add variable $shared {read write} [list ::ns2::keep_in_step $object $name $shared]
        }
        return $shared
    }

    proc keep_in_step {object name shared local index operation} {
        set element [expr {$index eq "" ? "" : "($index)"}]
        if {$operation eq "write"} {
            ask [line] call $object set $name$element [set $shared$element]
        } elseif {[ask [line] has $object $name$element]} {
            set $shared$element [ask [line] call $object set $name$element]
        }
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
            if {[catch {uplevel #0 $script} message details] != 1} continue
            # A report divides by results, and those all read as 0 here.
            set is_arithmetic [regexp {^(ARITH|TCL VALUE|TCL PARSE EXPR)} [dict get $details -errorcode]]
            if {!$is_arithmetic || ![ask $::ns2::scheduled_on excuse $message]} {
                ask $::ns2::scheduled_on fail $message [dict get $details -errorinfo]
            }
            if {[would_end $script]} exit
        }
        set ::ns2::floor 0
    }

    # Whether an event, or the procedure that it starts with, would have ended the run.
    proc would_end {script} {
        catch {append script " " [info body ::[lindex $script 0]]}
        regexp {\m(exit|halt)\M} $script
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
set PERL perl
set TCLSH tclsh
set defaultRNG [new RNG]
expr {srand(1)}
trace add execution set leave ::ns2::assigned
