//! The switch, the hub, and a forwarding function of a user's own.

use click::harness::Harness;
use click::{Interface, Limits, Nanos, NodeInfo, Packet, Ports, SECOND, element};
use vale::{Destination, Forwarding, Switch};

/// Sends each frame to the port that its last byte names.
struct ByLastByte;

impl Forwarding for ByLastByte {
    fn lookup(&mut self, _: Nanos, _: u32, frames: &[Packet], destinations: &mut [Destination]) {
        for (frame, destination) in frames.iter().zip(destinations) {
            *destination =
                frame.data().last().map_or(Destination::Drop, |&port| Destination::Port(port.into()));
        }
    }
}

element! {
    /// A switch with that function.
    static BY_LAST_BYTE = "ByLastByte" for Switch<ByLastByte> {
        inputs: Ports::PUSH.at_least(0),
        outputs: Ports::PUSH.at_least(0),
        new: |setup| Switch::new(setup, ByLastByte, &[]),
    }
}

fn bridge(element: &str, ports: usize) -> Harness {
    let mut registry = elements::registry();
    registry.add(&[&BY_LAST_BYTE]);
    let wires: String = (0..ports)
        .map(|port| format!("FromDevice({port}) -> [{port}]s[{port}] -> ToDevice({port});"))
        .collect();
    let node = NodeInfo { interfaces: vec![Interface::default(); ports], ..NodeInfo::default() };
    Harness::with(&registry, &format!("s :: {element}; {wires}"), node, Limits::default()).unwrap()
}

/// A frame between stations that go by number; 255 is everyone.
fn frame(from: u8, to: u8) -> Vec<u8> {
    let destination = if to == 255 { [255; 6] } else { [2, 0, 0, 0, 0, to] };
    [&destination[..], &[2, 0, 0, 0, 0, from, 8, 0]].concat()
}

/// The ports on which a frame leaves.
fn send(switch: &mut Harness, ports: usize, input: usize, frame: Vec<u8>) -> Vec<usize> {
    switch.receive(input, &[frame]);
    (0..ports).filter(|&port| !switch.frames(port).is_empty()).collect()
}

#[test]
fn it_floods_until_it_has_learnt_and_follows_a_station_that_moves() {
    let mut switch = bridge("ValeSwitch", 4);
    assert_eq!(send(&mut switch, 4, 0, frame(1, 2)), [1, 2, 3]);
    assert_eq!(send(&mut switch, 4, 2, frame(2, 1)), [0]);
    assert_eq!(send(&mut switch, 4, 0, frame(1, 2)), [2]);
    assert_eq!(send(&mut switch, 4, 3, frame(2, 255)), [0, 1, 2]);
    assert_eq!(send(&mut switch, 4, 0, frame(1, 2)), [3]);
    assert_eq!(switch.read("s.table").unwrap(), "02-00-00-00-00-01 0\n02-00-00-00-00-02 3\n");
}

#[test]
fn a_silent_station_is_forgotten_without_a_timer() {
    let mut switch = bridge("ValeSwitch(TIMEOUT 10s)", 3);
    send(&mut switch, 3, 1, frame(2, 255));
    assert!(switch.is_idle());
    switch.advance(10 * SECOND - 1);
    assert_eq!(send(&mut switch, 3, 0, frame(1, 2)), [1]);
    switch.advance(1);
    assert_eq!(send(&mut switch, 3, 0, frame(1, 2)), [1, 2]);
}

#[test]
fn a_full_table_learns_again_when_entries_have_aged() {
    let mut switch = bridge("ValeSwitch(TIMEOUT 10s, CAPACITY 1)", 3);
    send(&mut switch, 3, 0, frame(1, 255));
    send(&mut switch, 3, 1, frame(2, 255));
    assert_eq!(switch.read("s.table").unwrap(), "02-00-00-00-00-01 0\n");
    switch.advance(10 * SECOND);
    send(&mut switch, 3, 1, frame(2, 255));
    assert_eq!(switch.read("s.table").unwrap(), "02-00-00-00-00-02 1\n");
}

#[test]
fn a_mixed_batch_keeps_its_order_on_each_port() {
    let mut switch = bridge("ValeSwitch", 3);
    send(&mut switch, 3, 1, frame(2, 255));
    send(&mut switch, 3, 2, frame(3, 255));
    switch.receive(0, &[frame(1, 2), frame(1, 3), frame(1, 255), frame(4, 2), frame(4, 1)]);
    assert_eq!(switch.frames(1), [frame(1, 2), frame(1, 255), frame(4, 2)]);
    assert_eq!(switch.frames(2), [frame(1, 3), frame(1, 255)]);
    assert_eq!(switch.drops(), [("s", "filtered", 1)]);
}

#[test]
fn it_has_more_ports_than_vale() {
    let mut switch = bridge("ValeSwitch", 1000);
    assert_eq!(send(&mut switch, 1000, 999, frame(1, 2)).len(), 999);
    assert_eq!(send(&mut switch, 1000, 300, frame(2, 1)), [999]);
}

#[test]
fn a_hub_never_learns_and_blocked_ports_stay_silent() {
    let mut hub = bridge("ValeHub(BLOCKED 3)", 4);
    assert_eq!(send(&mut hub, 4, 0, frame(1, 2)), [1, 2]);
    assert_eq!(send(&mut hub, 4, 1, frame(2, 1)), [0, 2]);
    assert_eq!(send(&mut hub, 4, 3, frame(3, 255)), [0; 0]);
}

#[test]
fn the_forwarding_function_can_be_replaced() {
    let mut switch = bridge("ByLastByte", 3);
    switch.receive(0, &[[7, 2], [8, 1], [9, 2], [0, 77]]);
    assert_eq!((switch.frames(1), switch.frames(2)), (vec![vec![8, 1]], vec![vec![7, 2], vec![9, 2]]));
    assert_eq!(switch.drops(), [("s", "filtered", 1)]);
}

#[test]
fn a_vlan_switch_keeps_its_stations_over_a_hot_swap_that_keeps_its_ports() {
    let config = |ports| format!("FromDevice(0), Idle => s :: VLANSwitch({ports}) => Discard, Discard");
    let mut switch = Harness::new(&elements::registry(), &config("7, 7")).unwrap();
    switch.receive(0, &[frame(1, 255)]);
    for (ports, table) in [("7, 7", "02-00-00-00-00-01 0 7\n"), ("8, 7", "")] {
        switch.swap(&elements::registry(), &config(ports)).unwrap();
        assert_eq!(switch.read("s.table").unwrap(), table);
    }
}

#[test]
fn a_frame_needs_no_payload_to_be_chosen_and_switched() {
    let config = "FromDevice(0, PROTOCOL 0x0800), Idle => VLANSwitch(7, 7) => Discard, ToDevice(1)";
    let mut switch = Harness::new(&elements::registry(), config).unwrap();
    switch.receive(0, &[frame(1, 2), vec![2; 14], frame(1, 2)[..13].into()]);
    assert_eq!(switch.frames(1), [frame(1, 2)]);
}
