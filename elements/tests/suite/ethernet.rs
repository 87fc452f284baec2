use crate::support::*;
use click::harness::Harness;
use click::{Context, Element, Packet, Ports, Verdict, element};

const OWN: &str = "020000000000";
const OTHER: &str = "040404040404";

fn frame(destination: &str, source: &str) -> Vec<u8> {
    hex(&format!("{destination} {source} 0800 61"))
}

element! {
    /// Marks frames as a switch does when it floods them.
    static FLOOD = "Flood" for Flood {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(Flood),
    }
}

struct Flood;

impl Element for Flood {
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        packet.set_flooded(true);
        Verdict::PASS
    }
}

fn receive(chain: &str, frames: &[Vec<u8>]) -> Harness {
    let mut registry = elements::registry();
    registry.add(&[&FLOOD]);
    let mut node = Harness::new(&registry, &format!("FromDevice(0) -> {chain}")).unwrap();
    node.receive(0, frames);
    node
}

#[test]
fn a_header_is_added_and_mirrored() {
    let encap = "EtherEncap(0x0800, eth0, 4:4:4:4:4:4)";
    assert_eq!(through(encap, b"a".into()), [frame(OTHER, OWN)]);
    assert_eq!(through(&format!("{encap} -> EtherMirror"), b"a".into()), [frame(OWN, OTHER)]);
}

#[test]
fn a_host_takes_its_own_frames_and_a_router_forwards_no_broadcast() {
    let frames = [OWN, "ffffffffffff", "01005e000001", OTHER].map(|destination| frame(destination, OTHER));
    let mut node = receive("f :: HostEtherFilter(eth0) -> b :: DropBroadcasts -> ToDevice(0)", &frames);
    assert_eq!(node.frames(0), frames[..1]);
    assert_eq!(node.drops(), [("f", "wrong_mac", 1), ("b", "broadcast", 2)]);
}

#[test]
fn a_filter_can_refuse_its_own_frames_instead() {
    let frames = [frame(OWN, OWN), frame(OTHER, OTHER)].map(|frame| [vec![0; 2], frame].concat());
    let mut node = receive(
        "f :: HostEtherFilter(eth0, true, false, OFFSET 2) -> ToDevice(0); f[1] -> ToDevice(1)",
        &frames,
    );
    assert_eq!((node.frames(1), node.frames(0)), (frames[..1].into(), frames[1..].into()));
}

#[test]
fn a_flooded_frame_is_no_loss_until_it_is_sent_anew() {
    let frames = [frame(OTHER, OTHER)];
    let filter = "f :: HostEtherFilter(eth0) -> ToDevice(0)";
    let mut node = receive(&format!("Flood -> {filter}"), &frames);
    assert!(node.frames(0).is_empty() && node.drops().is_empty());
    assert_eq!(receive(&format!("Flood -> {filter}; f[1] -> ToDevice(1)"), &frames).frames(1), frames);
    for sender in [
        "EtherEncap(1, eth1, eth2)",
        "SetIP6Address(ff02::1) -> n :: IP6Neighbors(eth1); Idle -> [1]n[1] -> Discard; n -> StoreData(0, \\<04>)",
    ] {
        let node = receive(&format!("Flood -> {sender} -> {filter}"), &frames);
        assert_eq!(node.drops(), [("f", "wrong_mac", 1)], "{sender}");
    }
}

#[test]
fn addresses_are_overwritten() {
    for (chain, expected) in [
        ("EtherRewrite(2:0:0:0:0:0, 4:4:4:4:4:4)", frame(OTHER, OWN)),
        ("StoreEtherAddress(4:4:4:4:4:4, dst)", frame(OTHER, OTHER)),
        ("StoreEtherAddress(2:0:0:0:0:0, 6)", frame(OWN, OWN)),
    ] {
        let mut node = receive(&format!("{chain} -> ToDevice(0)"), &[frame(OWN, OTHER), vec![0; 5]]);
        assert_eq!(node.frames(0), [expected]);
    }
}

#[test]
fn an_ip_packet_gets_its_own_header_back_or_a_new_one() {
    let chain =
        "MarkIPHeader(14) -> Strip(14) -> EnsureEther(0x0800, 2:0:0:0:0:0, 4:4:4:4:4:4) -> ToDevice(0)";
    let mut node = receive(chain, &[frame(OWN, OTHER), hex(&format!("{OWN} {OTHER} 1234 61"))]);
    assert_eq!(node.frames(0), [frame(OWN, OTHER), frame(OTHER, OWN)]);
}

#[test]
fn config_follows_a_write_and_can_be_written() {
    let mut node = receive("e :: EtherEncap(1, 1:1:1:1:1:1, 4:4:4:4:4:4) -> ToDevice(0)", &[]);
    node.write("e.ethertype", "0x0800").unwrap();
    assert_eq!(node.read("e.config").unwrap(), "0x0800, 1:1:1:1:1:1, 4:4:4:4:4:4");
    node.write("e.config", "0x0800, 4:4:4:4:4:4, 2:0:0:0:0:0").unwrap();
    node.receive(0, &[b"a"]);
    assert_eq!(node.frames(0), [frame(OWN, OTHER)]);
}

#[test]
fn a_device_that_forces_ip_marks_either_version_and_drops_the_rest() {
    let config = "d :: FromDevice(0, FORCE_IP true) -> StripToNetworkHeader -> ToDevice(0)";
    let mut node = Harness::new(&elements::registry(), config).unwrap();
    let frame = |kind: u16, first: u8| [&[2; 12][..], &kind.to_be_bytes(), &[first; 40]].concat();
    let frames = [frame(0x0800, 0x45), frame(0x86dd, 0x60), frame(0x0800, 0x60), frame(0x0806, 0x45)];
    node.receive(0, &frames);
    assert_eq!(node.frames(0), [[0x45; 40], [0x60; 40]]);
    assert_eq!(node.drops(), [("d", "discarded", 2)]);
}
