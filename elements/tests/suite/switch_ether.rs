//! EtherSwitch and ListenEtherSwitch.

use click::SECOND;
use click::harness::Harness;

fn config(class: &str, outputs: usize) -> String {
    let sinks = Vec::from_iter((0..outputs).map(|port| format!("ToDevice({port})"))).join(", ");
    format!("FromDevice(0), FromDevice(1), FromDevice(2) => s :: {class} => {sinks}")
}

fn start(class: &str, outputs: usize) -> Harness {
    Harness::new(&elements::registry(), &config(class, outputs)).unwrap()
}

/// The outputs that a frame leaves by. A station's address is its number six times over.
fn outputs(node: &mut Harness, input: usize, from: u8, to: u8) -> Vec<usize> {
    node.receive(input, &[[&[to; 6][..], &[from; 6], &[8, 0]].concat()]);
    (0..4).filter(|&output| !node.frames(output).is_empty()).collect()
}

#[test]
fn it_learns_filters_and_forgets() {
    let mut node = start("EtherSwitch(TIMEOUT 10)", 3);
    assert_eq!(outputs(&mut node, 1, 2, 4), [0, 2]);
    assert_eq!(outputs(&mut node, 2, 4, 2), [1]);
    assert_eq!(outputs(&mut node, 1, 6, 2), [0; 0]);
    assert_eq!(node.drops(), [("s", "filtered", 1)]);
    assert!(node.read("s.table").unwrap().starts_with("02-02-02-02-02-02 1\n04-04-04-04-04-04 2\n"));
    node.swap(&elements::registry(), &config("EtherSwitch(TIMEOUT 10)", 3)).unwrap();
    node.advance(10 * SECOND - 1);
    assert_eq!(outputs(&mut node, 0, 8, 2), [1]);
    node.advance(1);
    assert_eq!(outputs(&mut node, 0, 8, 2), [1, 2]);
}

#[test]
fn a_full_table_learns_again_once_a_station_is_silent() {
    let mut node = start("EtherSwitch(TIMEOUT 10, CAPACITY 1)", 3);
    outputs(&mut node, 0, 2, 0xff);
    assert_eq!(outputs(&mut node, 1, 4, 2), [0]);
    assert_eq!(outputs(&mut node, 0, 2, 4), [1, 2]);
    node.advance(10 * SECOND);
    outputs(&mut node, 1, 4, 0xff);
    assert_eq!(outputs(&mut node, 0, 2, 4), [1]);
}

#[test]
fn the_listener_hears_everything() {
    let mut node = start("ListenEtherSwitch", 4);
    assert_eq!(outputs(&mut node, 0, 2, 4), [1, 2, 3]);
    assert_eq!(outputs(&mut node, 1, 4, 2), [0, 3]);
    assert_eq!(outputs(&mut node, 0, 6, 2), [3]);
    let error = Harness::new(&elements::registry(), &config("ListenEtherSwitch", 3)).err().unwrap();
    assert!(error.contains("3 inputs need 4 outputs"), "{error}");
}
