//! The tags are laid out as IEEE 802.1Q has them: priority in the top three bits, and the ID in the low twelve.

use crate::support::*;

const ENCAP: &str = "EtherVLANEncap(0x0800, 2:2:2:2:2:2, 4:4:4:4:4:4";

fn frame(tags: &str) -> Vec<u8> {
    hex(&format!("040404040404 020202020202 {tags} 0800 61"))
}

#[test]
fn tags_are_added_and_removed() {
    for (chain, before, after) in [
        ("VLANEncap(5, 3)", "", "81006005"),
        ("VLANEncap(VLAN_ID 4095, ETHERTYPE 0x88a8)", "81000001", "88a80fff 81000001"),
        ("VLANEncap(7, 1, NATIVE_VLAN 7)", "", ""),
        ("VLANEncap(0, 1, NATIVE_VLAN -1)", "", "81002000"),
        ("SetVLANAnno(VLAN_ID 9, VLAN_PCP 7) -> VLANEncap(ANNO)", "", "8100e009"),
        ("VLANDecap", "81000002 81000001", "81000001"),
        ("VLANDecap", "88a80002", "88a80002"),
        ("VLANDecap -> VLANEncap(ANNO, ETHERTYPE 0x9100)", "8100b002", "9100b002"),
        ("SetVLANAnno(3) -> VLANDecap(false) -> VLANEncap(ANNO)", "81000002", "81000003"),
        (&format!("StripEtherVLANHeader -> {ENCAP}, ANNO)"), "81002002", "81002002"),
        (&format!("StripEtherVLANHeader(6) -> {ENCAP}, ANNO)"), "", "81000006"),
        (&format!("StripEtherVLANHeader -> {ENCAP}, ANNO, NATIVE_VLAN 2)"), "81002002", ""),
    ] {
        assert_eq!(through(chain, frame(before)), [frame(after)], "{chain}");
    }
}

#[test]
fn a_trunk_without_a_native_vlan_refuses_untagged_frames() {
    let mut node = start("s :: StripEtherVLANHeader(-1) -> ToDevice(0)");
    assert_eq!(pass(&mut node, &[frame(""), frame("81000001")]), [b"a"]);
    assert_eq!(node.drops(), [("s", "untagged", 1)]);
}

#[test]
fn handlers_change_one_part_of_the_tag() {
    let mut node = start(&format!("e :: {ENCAP}, 5, 3) -> ToDevice(0)"));
    node.write("e.vlan_id", "7").unwrap();
    assert_eq!(pass(&mut node, &[b"a".into()]), [frame("81006007")]);
    node.write("e.vlan_pcp", "1").unwrap();
    assert_eq!(node.read("e.vlan_tci").unwrap(), 0x2007.to_string());
    assert!(node.write("e.vlan_id", "4096").unwrap_err().contains("between 0 and 4095"));
    assert_refused("VLANEncap(1, 8) -> Discard", "VLAN_PCP: expected a number between 0 and 7");
}
