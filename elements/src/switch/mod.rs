//! Ethernet switches and the hub.

mod ether_switch;
mod vlan_switch;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::Interval;
use click::{Class, Mac, Ports, SECOND, element};
use vale::{Learning, Repeating, Switch};

pub(crate) static CLASSES: &[&Class] = &[
    &ether_switch::ETHER_SWITCH,
    &ether_switch::LISTEN_ETHER_SWITCH,
    &VALE_SWITCH,
    &VALE_HUB,
    &vlan_switch::VLAN_SWITCH,
];

element! {
    /// A learning Ethernet switch with any number of ports. Input N and output N are port N.
    ///
    /// A frame for an unknown or group address goes to every port but the one that it came from.
    pub static VALE_SWITCH = "ValeSwitch" for Switch<Learning> {
        inputs: Ports::PUSH.at_least(0),
        outputs: Ports::PUSH.at_least(0),
        traits: [Stateful],
        args: {
            /// How long a silent station is remembered.
            keyword timeout: Interval = Interval(300 * SECOND);
            /// How many stations are remembered.
            keyword capacity: usize = 1 << 18;
            /// Ports that neither receive nor send, separated by spaces.
            keyword blocked: Vec<usize> = Vec::new();
        },
        new: |setup| {
            let learning = Learning::new(timeout.0, capacity, setup.node().stations.clone());
            Switch::new(setup, learning, &blocked)
        },
        handlers: {
            /// A line for each station that it has learnt: its address and its port.
            read table: |switch, cx| lines(switch.forwarding().stations(cx.now()));
        },
    }
}

element! {
    /// A repeater: every frame goes to every port but the one that it came from. Input N and output N are port N.
    pub static VALE_HUB = "ValeHub" for Switch<Repeating> {
        inputs: Ports::PUSH.at_least(0),
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Ports that neither receive nor send, separated by spaces.
            keyword blocked: Vec<usize> = Vec::new();
        },
        new: |setup| Switch::new(setup, Repeating, &blocked),
    }
}

fn lines(stations: Vec<(Mac, u32)>) -> String {
    stations.into_iter().map(|(mac, port)| format!("{mac} {port}\n")).collect()
}
