//! Elements that make ICMP messages of their own.

use crate::support::*;
use click::harness::Harness;
use click::{MILLISECOND, SECOND};

fn message(id: u16, ttl: u8, icmp: &str) -> Vec<u8> {
    Ip { id, ttl, protocol: 1, ..IP }.packet(&with_checksum(hex(icmp), 2))
}

fn ping(arguments: &str, chain: &str) -> Harness {
    let config = format!("p :: ICMPPingSource(1.1.1.1, 2.2.2.2, {arguments}) -> {chain}");
    Harness::new(&elements::registry(), &config).unwrap()
}

#[test]
fn only_some_types_are_numbered() {
    for (class, kind, second) in [
        ("ICMPPingEncap", "", "08000000 01020002 61"),
        ("ICMPIPEncap", "unreachable, port,", "03030000 00000000 61"),
        ("ICMPIPEncap", "timestamp,", "0d000000 01020002 00000000 00000000 00000000 61"),
    ] {
        let mut node = start(&format!("{class}(1.1.1.1, 2.2.2.2, {kind} IDENTIFIER 258) -> ToDevice(0)"));
        assert_eq!(pass(&mut node, &[b"a".into(), b"a".into()])[1], message(2, 255, second));
    }
}

#[test]
fn requests_come_at_intervals_and_the_stop_one_later() {
    let mut node = ping("LIMIT 2, STOP true, DATA a, IDENTIFIER 258", "ToDevice(0)");
    node.advance(3 * SECOND - 1);
    let sent = Vec::from_iter(node.sent(0).into_iter().map(|sent| (sent.at / SECOND, sent.data)));
    assert_eq!(sent, [1, 2].map(|n| (n.into(), message(n, 200, &format!("08000000 0201000{n} 61")))));
    assert!(!node.has_stopped());
    node.advance(1);
    assert!(node.has_stopped() && node.is_idle());
}

#[test]
fn replies_are_timed_and_losses_counted() {
    let mut node = ping(
        "LIMIT 3",
        "ICMPPingResponder -> r :: RoundRobinSwitch -> Queue -> DelayUnqueue(10ms) -> p;
         r[1] -> Queue -> DelayUnqueue(30ms) -> p; r[2] -> Discard",
    );
    node.advance(5 * SECOND);
    assert_eq!(node.log()[1], "p :: ICMPPingSource: 0 bytes from 2.2.2.2: icmp_seq=2 ttl=255 time=30.000 ms");
    assert_eq!(
        node.read("p.summary").unwrap(),
        "3 packets transmitted, 2 received, 33% packet loss\nrtt min/avg/max/mdev = 10.000/20.000/30.000/10.000\n"
    );
    assert_eq!(node.read("p.rtt_avg").unwrap(), "0.02s");
}

#[test]
fn a_mirror_sends_as_fast_as_replies_come() {
    let mut node = ping("MIRROR true, LIMIT 1", "ICMPPingResponder -> Queue -> DelayUnqueue(100ms) -> p");
    node.advance(1950 * MILLISECOND);
    assert_eq!(node.read("p.count").unwrap(), "10");
}

#[test]
fn a_pulled_source_waits_for_no_interval() {
    let mut node = ping("LIMIT 3, ACTIVE false", "Unqueue -> ToDevice(0)");
    assert_eq!(node.frames(0), NONE);
    node.write("p.active", "true").unwrap();
    assert_eq!(node.frames(0).len(), 3);
}
